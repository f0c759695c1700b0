"""The edge: an untrusted cache in front of the repository. It holds no keys. Private."""
