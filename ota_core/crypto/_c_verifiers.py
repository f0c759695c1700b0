"""Post-quantum verification in our two C libraries. Each is loaded only when it is asked for."""

from ota_core.crypto.scheme import Algorithm, Stream, Verifier


def _native_verifier(algorithm: Algorithm, raw: bytes) -> Verifier:
    from ota_core import _native

    def start(signature: bytes, _hash_name: str | None) -> Stream:
        stream = key.begin(signature)
        return stream.update, stream.finish

    key = _native.PublicKey(algorithm.name, raw)
    return Verifier(algorithm, start, _native.InvalidSignature)


def _compact_verifier(algorithm: Algorithm, raw: bytes) -> Verifier:
    """It prepares nothing: each verification reads the encoded key."""
    from ota_core import _compact

    def start(signature: bytes, _hash_name: str | None) -> Stream:
        stream = _compact.Stream(algorithm.name, raw, signature)
        return stream.update, stream.finish

    _compact.check_key(algorithm.name, raw)
    return Verifier(algorithm, start, ValueError)


C_VERIFIERS = {"native": _native_verifier, "compact": _compact_verifier}
