"""Our algorithm table in the terms of `cryptography`, OpenSSL's Python binding."""

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, mldsa, rsa
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat, load_der_public_key

from ota_core.crypto.algorithms import ALGORITHMS, Algorithm, Kind, algorithm_named

MlDsaPublic = mldsa.MLDSA44PublicKey | mldsa.MLDSA65PublicKey | mldsa.MLDSA87PublicKey
MlDsaPrivate = mldsa.MLDSA44PrivateKey | mldsa.MLDSA65PrivateKey | mldsa.MLDSA87PrivateKey
Public = ec.EllipticCurvePublicKey | rsa.RSAPublicKey | ed25519.Ed25519PublicKey | MlDsaPublic
Private = ec.EllipticCurvePrivateKey | rsa.RSAPrivateKey | ed25519.Ed25519PrivateKey | MlDsaPrivate

KINDS = frozenset({Kind.ECDSA, Kind.ED25519, Kind.RSA, Kind.ML_DSA})
HASHES: dict[str, hashes.HashAlgorithm] = {
    "sha224": hashes.SHA224(),
    "sha256": hashes.SHA256(),
    "sha384": hashes.SHA384(),
    "sha512": hashes.SHA512(),
}
_CURVES: dict[str, ec.EllipticCurve] = {
    "ecdsa-p256": ec.SECP256R1(),
    "ecdsa-p384": ec.SECP384R1(),
    "ecdsa-p521": ec.SECP521R1(),
}
_RAW_KEYS: dict[
    str,
    tuple[
        type[ed25519.Ed25519PublicKey | MlDsaPublic],
        type[ed25519.Ed25519PrivateKey | MlDsaPrivate],
    ],
] = {
    "ed25519": (ed25519.Ed25519PublicKey, ed25519.Ed25519PrivateKey),
    "ml-dsa-44": (mldsa.MLDSA44PublicKey, mldsa.MLDSA44PrivateKey),
    "ml-dsa-65": (mldsa.MLDSA65PublicKey, mldsa.MLDSA65PrivateKey),
    "ml-dsa-87": (mldsa.MLDSA87PublicKey, mldsa.MLDSA87PrivateKey),
}


def generate(algorithm: Algorithm) -> Private:
    if algorithm.kind is Kind.ECDSA:
        return ec.generate_private_key(_CURVES[algorithm.name])
    if algorithm.kind is Kind.RSA:
        return rsa.generate_private_key(public_exponent=65537, key_size=algorithm.rsa_bits)
    return _RAW_KEYS[algorithm.name][1].generate()


def encode(key: object) -> tuple[Algorithm, bytes]:
    """Name a public key's algorithm and give its raw form. Raise ValueError if it is not ours."""
    if isinstance(key, ec.EllipticCurvePublicKey):
        for name, curve in _CURVES.items():
            if curve.name == key.curve.name:
                point = key.public_bytes(Encoding.X962, PublicFormat.UncompressedPoint)
                return algorithm_named(name), point
        raise ValueError(f"the curve {key.curve.name} is not supported")
    if isinstance(key, rsa.RSAPublicKey):
        for entry in ALGORITHMS:
            if entry.kind is Kind.RSA and entry.rsa_bits == key.key_size:
                return entry, key.public_bytes(Encoding.DER, PublicFormat.PKCS1)
        raise ValueError(f"RSA keys of {key.key_size} bits are not supported")
    for name, (public_type, _) in _RAW_KEYS.items():
        if isinstance(key, public_type):
            return algorithm_named(name), key.public_bytes_raw()
    raise ValueError(f"keys of type {type(key).__name__} are not supported")


def decode(algorithm: Algorithm, raw: bytes) -> Public:
    """The inverse of `encode`. Raise ValueError unless `raw` is a key of that algorithm."""
    if algorithm.kind is Kind.ECDSA:
        return ec.EllipticCurvePublicKey.from_encoded_point(_CURVES[algorithm.name], raw)
    if algorithm.kind is not Kind.RSA:
        return _RAW_KEYS[algorithm.name][0].from_public_bytes(raw)
    try:
        key = load_der_public_key(raw)
    except UnsupportedAlgorithm as error:
        raise ValueError(str(error)) from error
    if not isinstance(key, rsa.RSAPublicKey) or key.key_size != algorithm.rsa_bits:
        raise ValueError(f"not an {algorithm} key")
    return key
