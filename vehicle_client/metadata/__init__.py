"""Fetching, verifying and storing a repository's metadata."""
