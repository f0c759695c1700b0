"""Post-quantum verification in our C library."""

from ota_core import _native
from ota_core.crypto._base import Verification, Verifier, bad_key, bad_signature
from ota_core.crypto.algorithms import Algorithm


class _NativeVerification:
    def __init__(self, algorithm: Algorithm, stream: _native.Stream) -> None:
        self._algorithm = algorithm
        self._stream = stream

    def update(self, data: bytes, /) -> None:
        self._stream.update(data)

    def finish(self) -> None:
        try:
            self._stream.finish()
        except _native.InvalidSignature:
            raise bad_signature(self._algorithm) from None


class _NativeVerifier(Verifier):
    def __init__(self, algorithm: Algorithm, key: _native.PublicKey) -> None:
        super().__init__(algorithm)
        self._key = key

    def begin(self, signature: bytes, *, hash_name: str | None = None) -> Verification:
        return _NativeVerification(self._algorithm, self._key.begin(bytes(signature)))


def prepare(algorithm: Algorithm, raw: bytes) -> Verifier:
    try:
        return _NativeVerifier(algorithm, _native.PublicKey(algorithm.name, raw))
    except ValueError:
        raise bad_key(algorithm) from None
