"""The attacker: a malicious edge node with one fixed upstream. Private."""
