"""Our verdicts against liboqs's and OpenSSL's, on valid input and on seeded alterations of it."""

import random
from dataclasses import replace

import pytest
from cryptography.hazmat.primitives.asymmetric import mldsa

from support.vectors import ALGORITHMS, DILITHIUM, FALCON, ML_DSA, Case

OPENSSL_KEYS = {
    "ml-dsa-44": mldsa.MLDSA44PrivateKey,
    "ml-dsa-65": mldsa.MLDSA65PrivateKey,
    "ml-dsa-87": mldsa.MLDSA87PrivateKey,
}


def openssl_signed(algorithm, message, context=b""):
    private = OPENSSL_KEYS[algorithm].from_seed_bytes(bytes(32))
    key = private.public_key().public_bytes_raw()
    return Case(algorithm, key, private.sign(message, context), message, context)


def flip(data, bit):
    altered = bytearray(data)
    altered[bit // 8] ^= 1 << bit % 8
    return bytes(altered)


def alterations(data, rng, flips, tail):
    """Headers, padding and hints sit at the ends, so those bytes get more than their share."""
    bits = 8 * len(data)
    chosen = [*range(8), *rng.sample(range(bits), flips), *rng.sample(range(bits)[-8 * tail :], 8)]
    yield from (flip(data, bit) for bit in chosen)
    for at in range(len(data) - tail, len(data)):
        yield data[:at] + bytes([rng.choice([0, 255, data[at - 1]])]) + data[at + 1 :]
    yield from (data[:length] for length in (0, 1, 40, 41, 42, -2, -1, rng.randrange(len(data))))
    yield from (data + extra for extra in (b"\0", b"\x80", bytes(1000), data))
    yield from (data[1:], bytes(len(data)), b"\xff" * len(data), rng.randbytes(len(data)))


@pytest.fixture(scope="module", params=ALGORITHMS)
def corpus(request, signed):
    cases = []
    for seed in range(4):
        rng = random.Random(seed)
        case = signed(request.param, rng.randbytes(rng.randrange(50, 400)), seed)
        cases.append(case)
        cases += [replace(case, key=key) for key in alterations(case.key, rng, 20, 2)]
        cases += [replace(case, message=text) for text in alterations(case.message, rng, 4, 1)]
        cases += [replace(case, signature=s) for s in alterations(case.signature, rng, 80, 90)]
    return cases


def test_altered_input_gets_the_references_verdict(
    verdicts, corpus, liboqs_accepts, openssl_accepts
):
    ours = verdicts(corpus)
    assert set(ours) == {"valid", "bad-signature", "bad-key"}
    accepted = [verdict == "valid" for verdict in ours]
    assert accepted == [liboqs_accepts(case) for case in corpus]
    if corpus[0].algorithm in ML_DSA:
        assert accepted == [openssl_accepts(case) for case in corpus]


@pytest.mark.parametrize("algorithm", ML_DSA)
def test_openssl_signatures_verify(verdicts, algorithm):
    cases = [openssl_signed(algorithm, bytes(length)) for length in (0, 1, 64, 100_000)]
    assert verdicts(cases) == ["valid"] * 4


@pytest.mark.parametrize("algorithm", ML_DSA)
def test_context_is_bound_when_sanitized(sanitized, algorithm):
    case = openssl_signed(algorithm, b"firmware", b"c" * 255)
    moved = replace(case, context=b"c" * 254, message=b"cfirmware")
    cases = [case, replace(case, context=b""), moved, replace(case, context=b"c" * 256)]
    assert sanitized(cases) == ["valid", "bad-signature", "bad-signature", "misuse"]


@pytest.mark.parametrize("algorithm", [*FALCON, *DILITHIUM])
def test_only_ml_dsa_takes_a_context_or_mu_when_sanitized(sanitized, signed, algorithm):
    case = signed(algorithm)
    cases = [case, replace(case, context=b"c"), replace(case, mu=bytes(64))]
    assert sanitized(cases) == ["valid", "misuse", "misuse"]


@pytest.mark.parametrize("pair", list(zip(DILITHIUM, ML_DSA, strict=True)), ids="/".join)
def test_dilithium_and_ml_dsa_do_not_interoperate(verdicts, signed, pair):
    for made, read in (pair, reversed(pair)):
        case = signed(made)
        assert verdicts([case, replace(case, algorithm=read)]) == ["valid", "bad-signature"]


@pytest.mark.parametrize("algorithm", ["falcon-512", "dilithium2", "ml-dsa-44"])
def test_message_may_end_anywhere_in_a_block(verdicts, signed, algorithm):
    # The three schemes put 40, 32 and 66 bytes ahead of the message, in blocks of 136.
    prefix = {"falcon-512": 40, "dilithium2": 32, "ml-dsa-44": 66}[algorithm]
    lengths = [0, *(136 - prefix + past for past in range(-9, 10)), 272 - prefix]
    cases = [signed(algorithm, random.Random(n).randbytes(n)) for n in lengths]
    assert verdicts(cases) == ["valid"] * len(cases)


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_chunking_does_not_change_the_verdict(verdicts, signed, algorithm):
    rng = random.Random(0)
    case = signed(algorithm, rng.randbytes(3000))
    patterns = [bytes([size]) for size in (1, 7, 8, 9, 135, 136, 137, 255)]
    patterns += [b"\0\1", *(rng.randbytes(9) for _ in range(20))]
    good = [replace(case, chunks=pattern) for pattern in patterns]
    bad = [replace(c, message=flip(c.message, rng.randrange(8 * 3000))) for c in good]
    assert verdicts(good) == ["valid"] * len(good)
    assert verdicts(bad) == ["bad-signature"] * len(bad)
