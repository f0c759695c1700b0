"""Handing a run over: its files under a signed list of hashes."""
