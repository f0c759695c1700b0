"""The vehicle agent: an Uptane Primary and its Secondaries. Private."""
