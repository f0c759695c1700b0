"""The attacks: each module here defines one, and is found by being here."""
