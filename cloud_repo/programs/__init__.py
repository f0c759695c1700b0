"""Programs: each is one vehicle line, with its own keys, metadata, clock and audit log."""
