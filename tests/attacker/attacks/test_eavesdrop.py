import pytest

from attacker.attacks.eavesdrop import best_guess
from ota_core.package.encryption import X25519_BYTES, DecryptionKey, Kem
from support.checks import rejected

SHA256 = "0" * 64


@pytest.mark.parametrize("kem", Kem)
def test_the_x25519_half_opens_only_what_is_said_not_to_resist(kem):
    own = DecryptionKey.generate(kem)
    wrapped = own.public().wrap(b"content key", "ecu", SHA256)
    guess = best_guess(kem, half := own.secret[-2 * X25519_BYTES :])
    assert guess.secret.endswith(half) == kem.has_x25519
    if kem.resists_quantum_attacker:
        with rejected("decryption-failed"):
            guess.unwrap(wrapped, "ecu", SHA256)
    else:
        assert guess.unwrap(wrapped, "ecu", SHA256) == b"content key"
    assert kem.resists_quantum_attacker == (kem is not Kem.X25519)


def test_without_a_broken_key_nothing_opens():
    wrapped = DecryptionKey.generate(Kem.X25519).public().wrap(b"content key", "ecu", SHA256)
    with rejected("decryption-failed"):
        best_guess(Kem.X25519, "").unwrap(wrapped, "ecu", SHA256)
