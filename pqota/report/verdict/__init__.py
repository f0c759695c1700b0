"""The verdict in plain sentences, for the top of the report and of the terminal."""
