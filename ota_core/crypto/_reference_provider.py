"""Post-quantum verification by OpenSSL and liboqs, to hold our own against."""

from ota_core.crypto._base import (
    BufferedVerification,
    Verification,
    Verifier,
    bad_key,
    bad_signature,
)
from ota_core.crypto._openssl import OneShotVerifier
from ota_core.crypto.algorithms import Algorithm, Kind
from ota_core.keys.liboqs_keys import liboqs_scheme


class _LiboqsVerifier(Verifier):
    def __init__(self, algorithm: Algorithm, raw: bytes) -> None:
        super().__init__(algorithm)
        self._raw = raw
        with liboqs_scheme(algorithm) as scheme:
            # liboqs-python would pad a short key with zeros.
            if len(raw) != scheme.length_public_key:
                raise bad_key(algorithm)

    def begin(self, signature: bytes, *, hash_name: str | None = None) -> Verification:
        def check(message: bytes) -> None:
            with liboqs_scheme(self._algorithm) as scheme:
                if not scheme.verify(message, bytes(signature), self._raw):
                    raise bad_signature(self._algorithm)

        return BufferedVerification(check)


def prepare(algorithm: Algorithm, raw: bytes) -> Verifier:
    if algorithm.kind is Kind.ML_DSA:
        return OneShotVerifier(algorithm, raw)
    return _LiboqsVerifier(algorithm, raw)
