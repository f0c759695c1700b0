"""The same verdicts as the other two providers, on seeded alterations and however it is fed."""

import random
from dataclasses import replace

import pytest
from native.test_agreement import alterations, flip

from support.vectors import ALGORITHMS, DILITHIUM, FALCON


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_altered_input_gets_the_references_verdict(verdicts, provided, signed, algorithm):
    rng = random.Random(0)
    case = signed(algorithm, rng.randbytes(200))
    cases = [case]
    cases += [replace(case, key=key) for key in alterations(case.key, rng, 4, 2)]
    cases += [replace(case, message=flip(case.message, bit)) for bit in (0, 800, 1599)]
    cases += [replace(case, signature=s) for s in alterations(case.signature, rng, 16, 90)]
    ours = verdicts(cases)
    assert set(ours) == {"valid", "bad-signature", "bad-key"}
    # The reference cannot tell a bad Falcon key from a bad signature.
    assert [v == "valid" for v in provided(cases, "reference")] == [v == "valid" for v in ours]


@pytest.mark.parametrize("algorithm", ["falcon-512", "dilithium2", "ml-dsa-44"])
def test_chunking_does_not_change_the_verdict(verdicts, signed, algorithm):
    rng = random.Random(0)
    case = signed(algorithm, rng.randbytes(3000))
    patterns = [bytes([size]) for size in (1, 7, 8, 9, 135, 136, 137)] + [b"\0\1", rng.randbytes(9)]
    good = [replace(case, chunks=pattern) for pattern in patterns]
    bad = [replace(c, message=flip(c.message, rng.randrange(8 * 3000))) for c in good]
    assert verdicts(good) == ["valid"] * len(good)
    assert verdicts(bad) == ["bad-signature"] * len(bad)


@pytest.mark.parametrize("algorithm", [*FALCON, *DILITHIUM])
def test_only_ml_dsa_takes_a_context(sanitized, signed, algorithm):
    case = signed(algorithm)
    assert sanitized([case, replace(case, context=b"c")]) == ["valid", "misuse"]
