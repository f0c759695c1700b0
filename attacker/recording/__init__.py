"""What the attacker has seen on the path."""
