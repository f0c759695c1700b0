"""Passing vehicles' requests on, as the edge, the attacker and the vehicle port do."""
