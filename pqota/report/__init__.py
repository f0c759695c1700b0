"""Showing results: in the terminal, and as the four output files."""
