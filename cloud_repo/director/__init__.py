"""The Director repository, and the time service."""
