"""Public and private keys, their files, and how many of them must sign."""
