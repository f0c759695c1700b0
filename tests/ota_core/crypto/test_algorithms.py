import pytest

from ota_core import InvalidInput
from ota_core.crypto.algorithms import ALGORITHMS, Suite, algorithm_named
from ota_core.package.layout import digest_mode_for


@pytest.mark.parametrize("spelling", ["ML-DSA-65", "ml_dsa_65", "MLDSA65", " ml-dsa-65 "])
def test_names_ignore_case_and_separators(spelling):
    assert algorithm_named(spelling).name == "ml-dsa-65"


def test_a_misspelt_name_gets_a_suggestion():
    with pytest.raises(InvalidInput, match="did you mean 'falcon-512'"):
        algorithm_named("falcon-521")


def test_wire_ids_are_distinct_and_never_zero():
    assert len({entry.wire_id for entry in ALGORITHMS} - {0}) == len(ALGORITHMS)


def test_a_hybrid_is_written_classical_first():
    assert str(Suite.parse("Falcon512 + RSA_3072")) == "rsa-3072+falcon-512"


@pytest.mark.parametrize("text", ["", "rsa-3072+ed25519", "falcon-512+dilithium2", "ed25519+"])
def test_other_combinations_are_not_suites(text):
    with pytest.raises(InvalidInput):
        Suite.parse(text)


@pytest.mark.parametrize(
    ("suite", "mode"),
    [
        ("falcon-512", "sha256"),
        ("rsa-4096", "sha256"),
        ("ecdsa-p256+ml-dsa-65", "sha384"),
        ("ecdsa-p521+dilithium2", "sha512"),
    ],
)
def test_the_default_digest_matches_the_strongest_key(suite, mode):
    assert digest_mode_for(Suite.parse(suite), None) == mode
