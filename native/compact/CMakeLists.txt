# The compact profile, for security engines.
