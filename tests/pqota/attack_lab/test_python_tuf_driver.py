"""A client that knows nothing of pqota is tried on what TUF asks, and on no more."""

import pytest

import pqota
from support.lab import verdicts

pytestmark = pytest.mark.slow


def test_it_blocks_what_tuf_covers_and_the_rest_does_not_apply():
    expected = {
        "update": "passed",
        "rollback": "blocked",
        "image-root-own-keys": "blocked",
        "image-targets-hybrid": "blocked",
        "delegation-sibling": "blocked",
        "release-rollback": "not-applicable",
        "time-nonce": "not-applicable",
        "image-package-signature": "not-applicable",
    }
    results = pqota.lab("python-tuf", only=list(expected))
    assert verdicts(results) == expected, results.problems
    said = " ".join(results.runs[0].caveats)
    assert "its own clock is taken on trust, as its requests show" in said
