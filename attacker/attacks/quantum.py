"""A quantum computer, modelled as holding every classical private key, past and present."""

from attacker.attacks.stolen_keys import StolenKeys


class Quantum(StolenKeys):
    kind = "quantum"
    keys = "classical"
