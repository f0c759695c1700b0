"""Whole runs, from their arguments to their files, for the command line and for Python alike."""
