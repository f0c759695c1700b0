"""The Image repository, the Director and the time service. Online keys only. Private."""
