"""Scenario files: reading them, checking them, and laying out their runs."""
