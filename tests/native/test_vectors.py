"""The published known answers."""

from dataclasses import replace

import pytest

from support import vectors


@pytest.mark.parametrize("algorithm", [*vectors.FALCON, *vectors.DILITHIUM])
def test_known_answers_verify_and_only_for_their_message(verdicts, algorithm):
    cases = (vectors.falcon if algorithm in vectors.FALCON else vectors.dilithium)(algorithm)
    assert len(cases) >= 20
    assert verdicts(cases) == ["valid"] * len(cases)
    altered = [replace(case, message=case.message[:-1]) for case in cases]
    assert verdicts(altered) == ["bad-signature"] * len(cases)


def test_every_acvp_case_when_sanitized(sanitized):
    cases, valid = zip(*vectors.acvp(), strict=True)
    assert (len(cases), sum(valid)) == (180, 36)
    assert sanitized(cases) == ["valid" if ok else "bad-signature" for ok in valid]
