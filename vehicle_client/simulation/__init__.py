"""Hosts many simulated vehicles, and the control clients. The agent never imports this."""
