"""Files, streams, text and the clock."""
