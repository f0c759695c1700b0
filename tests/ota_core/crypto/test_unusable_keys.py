"""Each of these faults is caught by one check alone."""

from pathlib import Path

import pytest

from ota_core import InvalidInput, Rejected
from ota_core.crypto import liboqs, pem, verifier
from ota_core.crypto.algorithms import Suite, algorithm_named
from ota_core.keys.files import read_key_file
from ota_core.keys.pairs import ExportableKey, PublicKey
from support.checks import flip

OPENSSL_KEYS = Path(__file__).parents[1] / "keys/openssl_keys"
BEGIN, END = (f"-----{word} PQOTA PUBLIC KEY-----" for word in ("BEGIN", "END"))


def test_armour_needs_its_two_bytes_and_its_last_line():
    whole = pem.armour("PUBLIC", 7, b"")
    assert pem.unarmour("PUBLIC", whole) == (7, b"")
    for text in (whole.replace(END, ""), BEGIN + pem.wrapped(b"\1") + END):
        with pytest.raises(InvalidInput, match="cut short"):
            pem.unarmour("PUBLIC", text)


def test_a_suite_is_never_empty():
    with pytest.raises(InvalidInput, match="got nothing"):
        Suite.of([])


def test_a_falcon_secret_that_does_not_decode_signs_nothing():
    falcon = algorithm_named("falcon-512")
    _, secret = liboqs.generate(falcon)
    assert liboqs.sign(falcon, secret, b"message")
    with pytest.raises(InvalidInput, match="the falcon-512 key is damaged"):
        liboqs.sign(falcon, b"\xff" + secret[1:], b"message")


def test_a_key_of_another_kind_is_no_rsa_key():
    with pytest.raises(Rejected, match="not a valid rsa-3072 public key"):
        verifier("rsa-3072", (OPENSSL_KEYS / "ed25519.pub.der").read_bytes())


def test_an_rsa_modulus_must_be_the_product_of_its_primes(tmp_path):
    (tmp_path / "key").write_bytes(flip((OPENSSL_KEYS / "rsa.pkcs1.der").read_bytes(), 100))
    with pytest.raises(InvalidInput, match="the RSA key is damaged"):
        ExportableKey.from_pem(read_key_file(tmp_path / "key", bytes))


def test_an_expanded_ml_dsa_key_takes_no_dilithium_key_of_the_same_bytes(tmp_path):
    raw = PublicKey.from_pem((OPENSSL_KEYS / "ml-dsa.pub").read_text()).raw
    public = algorithm_named("dilithium2").public_pem(raw)
    (tmp_path / "key").write_text((OPENSSL_KEYS / "ml-dsa.expanded").read_text() + public)
    with pytest.raises(InvalidInput, match="belongs to another key"):
        read_key_file(tmp_path / "key", bytes)
