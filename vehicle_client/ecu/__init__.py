"""What every ECU has: fuses, Roots, an identity, state and two slots."""
