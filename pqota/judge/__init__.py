"""Verdicts and figures, from observations alone."""
