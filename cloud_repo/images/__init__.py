"""The Image repository: packages, and the metadata that lists them."""
