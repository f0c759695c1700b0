"""Showing results: in the terminal, and as the output files."""
