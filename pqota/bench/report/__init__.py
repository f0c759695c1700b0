"""Showing runs: tables for the terminal, a page with charts, and files for other programs."""
