"""The attack lab: one trial for each of a client's checks, run through a driver."""
