"""What a run found, and the files in which it is kept."""
