"""Deciding whether to trust a package, in one pass over its bytes."""

import hashlib
from collections.abc import Callable, Iterable, Sequence

from ota_core.crypto import Verification
from ota_core.errors import Rejected, RejectionCode
from ota_core.io.streams import ChunkReader
from ota_core.keys.pairs import PublicKey
from ota_core.keys.quorum import Quorum, require_quorums
from ota_core.package.layout import DigestMode, PackageContents, Preamble, read_image


def verify_package(
    package: Iterable[bytes],
    quorums: Sequence[Quorum],
    unverified_sink: Callable[[bytes], object] = lambda _: None,
) -> PackageContents:
    """Return only if the package meets every quorum.

    The image goes to `unverified_sink` as it arrives, and means nothing until this returns.
    """
    reader = ChunkReader(package)
    preamble = Preamble.read(reader)
    header = preamble.header
    verifications = _begin_verifications(preamble, quorums)

    def feed(data: bytes) -> None:
        for verification in verifications.values():
            verification.update(data)

    feed(header.signed_prefix())
    digests = {name: hashlib.new(name) for name in {"sha256", header.digest.value} - {"none"}}
    for chunk in read_image(reader, header):
        unverified_sink(chunk)
        for digest in digests.values():
            digest.update(chunk)
        if header.digest is DigestMode.NONE:
            feed(chunk)
    if header.digest is not DigestMode.NONE:
        feed(digests[header.digest.value].digest())
    require_quorums(quorums, {key: check.finish for key, check in verifications.items()})
    return PackageContents(header, digests["sha256"].hexdigest())


def _begin_verifications(
    preamble: Preamble, quorums: Sequence[Quorum]
) -> dict[PublicKey, Verification]:
    header = preamble.header
    verifications = {}
    for quorum in quorums:
        if not quorum.family or not (signature := preamble.signatures.get(quorum.family)):
            continue
        # The trusted key picks the algorithm, whatever the header claims.
        for key in quorum.keys:
            if not header.digest.suits(key.algorithm):
                detail = f"digest mode '{header.digest}' cannot be used with {key.algorithm}"
                raise Rejected(RejectionCode.UNSUPPORTED_ALGORITHM, detail)
            verifier = key.verifier()
            verifications[key] = verifier.begin(signature, hash_name=header.digest.scheme_hash)
    return verifications


def check_hardware(offered: Sequence[str], own: str) -> None:
    if own not in offered:
        detail = f"the image is for {', '.join(map(repr, offered))}, not {own!r}"
        raise Rejected(RejectionCode.WRONG_HARDWARE, detail)


def check_release(offered: int, floor: int) -> None:
    """Uptane 5.4.3.4: the counter may stay the same, but never fall."""
    if offered < floor:
        detail = f"release {offered} is older than the installed release {floor}"
        raise Rejected(RejectionCode.RELEASE_ROLLBACK, detail)
