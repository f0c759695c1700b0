"""Uptane's documents and trust rules. Section numbers are those of the standard, version 2.1."""
