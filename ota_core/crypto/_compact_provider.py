"""Post-quantum verification in the compact C library, which is meant for security engines."""

from ota_core import _compact
from ota_core.crypto._base import Verification, Verifier, bad_key, bad_signature
from ota_core.crypto.algorithms import Algorithm


class _CompactVerification:
    def __init__(self, algorithm: Algorithm, stream: _compact.Stream) -> None:
        self._algorithm = algorithm
        self._stream = stream

    def update(self, data: bytes, /) -> None:
        self._stream.update(data)

    def finish(self) -> None:
        try:
            self._stream.finish()
        except ValueError:
            raise bad_signature(self._algorithm) from None


class _CompactVerifier(Verifier):
    """It prepares nothing: each verification reads the encoded key."""

    def __init__(self, algorithm: Algorithm, raw: bytes) -> None:
        super().__init__(algorithm)
        self._raw = raw

    def begin(self, signature: bytes, *, hash_name: str | None = None) -> Verification:
        stream = _compact.Stream(self._algorithm.name, self._raw, bytes(signature))
        return _CompactVerification(self._algorithm, stream)


def prepare(algorithm: Algorithm, raw: bytes) -> Verifier:
    try:
        _compact.check_key(algorithm.name, raw)
    except ValueError:
        raise bad_key(algorithm) from None
    return _CompactVerifier(algorithm, raw)
