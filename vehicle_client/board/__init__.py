"""The agent on a real Linux board: files, hook commands, a link over HTTP, and its settings."""
