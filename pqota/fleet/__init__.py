"""The vehicles of a run: what is known of each, and how they are driven."""
