"""The attacker: a malicious edge node with one fixed upstream.

`attacker.kit` is for users' own attacks. The rest is private.
"""
