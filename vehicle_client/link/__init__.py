"""The link between a Primary and a Secondary."""
