"""Key files as OpenSSL writes them and editors save them, turned into the one PEM form of each key.

Keys inside metadata never come this way: `from_pem` reads those, and takes nothing else.
"""

import hashlib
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
from cryptography.hazmat.primitives.asymmetric import mldsa

from ota_core.crypto.algorithms import Algorithm, algorithm_named
from ota_core.crypto.openssl import MlDsaPrivate
from ota_core.errors import InvalidInput
from ota_core.io.inputs import decoded, read_as_saved
from ota_core.keys import pem
from ota_core.keys.pairs import OpenSslKey, PublicKey

_MAX_BYTES = 1024 * 1024
_BEGIN = re.compile(r"-----BEGIN ((?:[A-Z]+ )?(PUBLIC|PRIVATE) KEY)-----")
_ML_DSA: dict[str, tuple[str, type[MlDsaPrivate]]] = {
    "2.16.840.1.101.3.4.3.17": ("ml-dsa-44", mldsa.MLDSA44PrivateKey),
    "2.16.840.1.101.3.4.3.18": ("ml-dsa-65", mldsa.MLDSA65PrivateKey),
    "2.16.840.1.101.3.4.3.19": ("ml-dsa-87", mldsa.MLDSA87PrivateKey),
}
_SEED_ALONE, _BOTH = b"\x80\x20", b"\x30\x82"  # each form's tag, and the start of its length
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


@asn1.sequence
class _SeedAndExpanded:
    seed: bytes
    expanded: bytes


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
    try:
        return _as_pem(data, passphrase, lambda: _public_half(data, path))
    except InvalidInput as error:
        raise InvalidInput(f"{path}: {error}") from None


def _as_pem(data: bytes, passphrase: Passphrase, public_half: Callable[[], PublicKey]) -> str:
    text = decoded(data, "replace")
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
    return _ml_dsa(der, public_half) or _private(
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
    return OpenSslKey.checked(key).to_pem()


def _ml_dsa(der: bytes, public_half: Callable[[], PublicKey]) -> str | None:
    """RFC 9881 has three forms, and `cryptography` reads only the seed. OpenSSL's usual is both."""
    try:
        info = asn1.decode_der(_Pkcs8, der)
        name, kind = _ML_DSA[info.identifier.algorithm.dotted_string]
    except (ValueError, KeyError):
        return None
    if info.key.startswith(_SEED_ALONE):
        return None
    algorithm = algorithm_named(name)
    try:
        if info.key.startswith(_BOTH):
            both = asn1.decode_der(_SeedAndExpanded, info.key)
            key = OpenSslKey.checked(kind.from_seed_bytes(both.seed))
            if not _belongs(both.expanded, key.public, algorithm):
                raise InvalidInput(pem.DAMAGED)
            return key.to_pem()
        expanded = asn1.decode_der(bytes, info.key)
    except ValueError:
        raise InvalidInput(
            "the ML-DSA key is damaged, or in a form from before RFC 9881, "
            "which `openssl pkey` converts"
        ) from None
    if not _belongs(expanded, public := public_half(), algorithm):
        raise InvalidInput("the public key that is with it belongs to another key")
    return pem.armour("PRIVATE", algorithm, public.raw + expanded)


def _belongs(expanded: bytes, public: PublicKey, algorithm: Algorithm) -> bool:
    """An expanded key holds the hash of its public key: FIPS 204's tr."""
    digest = hashlib.shake_256(public.raw).digest(64)
    return public.algorithm == algorithm and expanded[64:128] == digest


def _public_half(data: bytes, path: Path) -> PublicKey:
    """liboqs signs with an expanded ML-DSA key, but cannot work its public key out."""
    if block := _only_block(decoded(data, "replace"), "PUBLIC"):
        return PublicKey.from_pem(block.text)
    if (beside := path.with_suffix(".pub")) == path or not beside.exists():
        raise InvalidInput(
            "this private key has no seed, so its public key must be beside it; "
            f"`openssl pkey -pubout` prints what to save as {beside}"
        )
    return PublicKey.from_pem(read_key_file(beside, bytes))
