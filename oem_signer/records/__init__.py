"""Each program's record: its keys, and all that they have signed."""
