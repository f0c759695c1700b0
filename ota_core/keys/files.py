"""Key files as OpenSSL writes them and editors save them, turned into the one PEM form of each key.

Keys inside metadata never come this way: `from_pem` reads those, and takes nothing else.
"""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cryptography import x509
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat import asn1
from cryptography.hazmat.primitives import serialization

from ota_core.crypto import pem
from ota_core.crypto.algorithms import ALGORITHMS, Algorithm
from ota_core.crypto.scheme import PublicHalf
from ota_core.errors import InvalidInput
from ota_core.io.inputs import read_as_saved, text_of
from ota_core.keys.pairs import ExportableKey, PublicKey

_MAX_BYTES = 1024 * 1024
_BEGIN = re.compile(r"-----BEGIN ((?:[A-Z]+ )?(PUBLIC|PRIVATE) KEY)-----")
_UNREADABLE = (ValueError, UnsupportedAlgorithm)

Passphrase = Callable[[], bytes]  # called only for a key that has one


@asn1.sequence
class _AlgorithmIdentifier:
    algorithm: x509.ObjectIdentifier


@asn1.sequence
class _Pkcs8:
    version: int
    identifier: _AlgorithmIdentifier
    key: bytes


@dataclass(frozen=True)
class _Block:
    label: str
    half: str
    body: str

    @property
    def text(self) -> str:
        return f"-----BEGIN {self.label}-----\n{self.body}\n-----END {self.label}-----\n"


def read_key_file(path: Path, passphrase: Passphrase) -> str:
    """The file's private key or, if it has none, its public one."""
    data = read_as_saved(path, _MAX_BYTES)
    text = text_of(data, path, errors="replace")  # it may be DER, or have a mail around it
    try:
        return _as_pem(data, text, passphrase, lambda: _public_half(text, path))
    except InvalidInput as error:
        raise InvalidInput(f"{path}: {error}") from None


def _as_pem(data: bytes, text: str, passphrase: Passphrase, public_half: PublicHalf) -> str:
    block = _only_block(text, "PRIVATE") or _only_block(text, "PUBLIC")
    if block and (block.half == "PUBLIC" or block.label.startswith("PQOTA")):
        return block.text
    if block and block.label == "OPENSSH PRIVATE KEY":
        raise InvalidInput("this is an OpenSSH key; make one with `pqota keygen` or OpenSSL")
    if block and "Proc-Type:" in block.body:  # the older way to put a key under a passphrase
        return _private(serialization.load_pem_private_key, block.text.encode(), passphrase)
    if not block and "-----BEGIN CERTIFICATE-----" in text:
        raise InvalidInput("this is a certificate; `openssl x509 -pubkey -noout` prints its key")
    der = pem.unwrapped(block.body) if block else data
    if not block:
        with suppress(*_UNREADABLE):
            form = serialization.Encoding.PEM, serialization.PublicFormat.SubjectPublicKeyInfo
            return serialization.load_der_public_key(der).public_bytes(*form).decode()
    return _read_by_scheme(der, public_half) or _private(
        serialization.load_der_private_key, der, passphrase
    )


def _only_block(text: str, half: str) -> _Block | None:
    begins = [match for match in _BEGIN.finditer(text) if match[2] == half]
    if not begins:
        return None
    if len(begins) > 1:
        line = text.count("\n", 0, begins[1].start()) + 1
        raise InvalidInput(f"a second key begins on line {line}; give each a file of its own")
    body, end, _ = text[begins[0].end() :].partition(f"-----END {begins[0][1]}-----")
    if not end:
        raise InvalidInput(pem.DAMAGED)
    if "Proc-Type:" in body:
        return _Block(begins[0][1], half, "\n".join(map(str.strip, body.strip().splitlines())))
    return _Block(begins[0][1], half, pem.wrapped(pem.unwrapped(body)))


def _private(load: Callable[..., Any], data: bytes, passphrase: Passphrase) -> str:
    try:
        key = load(data, None, unsafe_skip_rsa_key_validation=True)
    except TypeError:
        given = passphrase()
        try:
            key = load(data, given, unsafe_skip_rsa_key_validation=True)
        except (*_UNREADABLE, TypeError):
            raise InvalidInput(
                "the passphrase is wrong, or this is an ML-DSA key that holds more than its seed; "
                "`openssl pkey -provparam ml-dsa.output_formats=seed-only` converts one"
            ) from None
    except _UNREADABLE:
        raise InvalidInput("not a public key or a private one, in PEM or DER form") from None
    return ExportableKey.from_openssl(key).to_pem()


def _read_by_scheme(der: bytes, public_half: PublicHalf) -> str | None:
    try:
        info = asn1.decode_der(_Pkcs8, der)
    except ValueError:
        return None
    oid = info.identifier.algorithm.dotted_string
    for algorithm in ALGORITHMS:
        if pair := algorithm.from_pkcs8(oid, info.key, public_half):
            return algorithm.private_pem(*pair)
    return None


def _public_half(text: str, path: Path) -> tuple[Algorithm, bytes]:
    block, beside = _only_block(text, "PUBLIC"), path.with_suffix(".pub")
    if not block and (beside == path or not beside.exists()):
        raise InvalidInput(
            "this private key has no seed, so its public key must be beside it; "
            f"`openssl pkey -pubout` prints what to save as {beside}"
        )
    key = PublicKey.from_pem(block.text if block else read_key_file(beside, bytes))
    return key.algorithm, key.raw
