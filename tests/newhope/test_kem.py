"""The extension against the known answers, and against the specification where they are silent."""

import random

import pytest

from pqota.bench import _newhope
from support.checks import flip
from support.newhope import VARIANTS, known_answers, shake

Q, HALF = 12289, 6144
CCA = [variant for variant in VARIANTS if variant.endswith("cca")]


def pack(fields, width=14):
    joined = sum(field << (width * i) for i, field in enumerate(fields))
    return joined.to_bytes(width * len(fields) // 8, "little")


def unpack(data):
    joined = int.from_bytes(data, "little")
    return [joined >> shift & 0x3FFF for shift in range(0, 8 * len(data), 14)]


@pytest.mark.parametrize("variant", VARIANTS)
def test_known_answers(variant):
    for a in known_answers(variant):
        assert _newhope.keypair(variant, a.keypair_seed) == (a.public_key, a.secret_key)
        assert _newhope.encapsulate(variant, a.public_key, a.seed) == (a.ciphertext, a.shared)
        assert _newhope.decapsulate(variant, a.secret_key, a.ciphertext) == a.shared


@pytest.mark.parametrize("variant", VARIANTS)
def test_both_sides_agree(variant):
    draw = random.Random(variant).randbytes
    for _ in range(200):
        public, secret = _newhope.keypair(variant, draw(64))
        ciphertext, shared = _newhope.encapsulate(variant, public, draw(32))
        assert _newhope.decapsulate(variant, secret, ciphertext) == shared


@pytest.mark.parametrize("variant", CCA)
def test_a_change_to_any_byte_is_implicitly_rejected(variant):
    seed = bytes(range(64))
    public, secret = _newhope.keypair(variant, seed)
    ciphertext, _ = _newhope.encapsulate(variant, public, bytes(32))
    for index in range(len(ciphertext)):
        altered = flip(ciphertext, index)
        assert _newhope.decapsulate(variant, secret, altered) == shake(seed[32:] + shake(altered))


@pytest.mark.parametrize("variant", ["newhope-512-cpa", "newhope-1024-cpa"])
def test_fields_count_mod_q(variant):
    public, _ = _newhope.keypair(variant, bytes(64))
    raised = pack([x + Q if x + Q < 2**14 else x for x in unpack(public[:-32])]) + public[-32:]
    assert raised != public
    assert _newhope.encapsulate(variant, raised, bytes(32)) == _newhope.encapsulate(
        variant, public, bytes(32)
    )


@pytest.mark.parametrize(("n", "threshold"), [(512, HALF), (1024, Q)])
def test_decoding_at_the_threshold(n, threshold):
    # With S all ones and U all u, S * U is the constant u; only bit 0 of the message can be 1.
    v = [0] * n
    v[256::256] = {512: [3], 1024: [1, 1, 4]}[n]
    others = sum(abs(-((Q * y + 4) // 8) % Q - HALF) for y in v[256::256])
    for distance, bit in ((threshold - 1, 1), (threshold, 0)):
        for u in (HALF + distance - others, HALF - distance + others):
            ciphertext = pack([u] * n) + pack(v, 3)
            shared = _newhope.decapsulate(f"newhope-{n}-cpa", pack([1] * n), ciphertext)
            assert shared == shake(bytes([bit]) + bytes(31))


@pytest.mark.parametrize(
    ("call", "arguments", "problem"),
    [
        (_newhope.keypair, ("newhope-768", bytes(64)), "unknown variant"),
        (_newhope.keypair, (None, bytes(64)), "unknown variant"),
        (_newhope.keypair, (VARIANTS[0], bytes(32)), "seed needs 64 bytes"),
        (_newhope.encapsulate, (VARIANTS[0], bytes(927), bytes(32)), "public key needs 928"),
        (_newhope.encapsulate, (VARIANTS[0], bytes(928), b""), "seed needs 32"),
        (_newhope.decapsulate, (VARIANTS[1], bytes(896), bytes(1120)), "secret key needs 1888"),
        (_newhope.decapsulate, (VARIANTS[1], bytes(1888), bytes(1088)), "ciphertext needs 1120"),
    ],
)
def test_wrong_arguments(call, arguments, problem):
    with pytest.raises(ValueError, match=problem):
        call(*arguments)
