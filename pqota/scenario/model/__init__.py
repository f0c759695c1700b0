"""The fields of a scenario, as typed models."""
