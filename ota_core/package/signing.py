"""Signing an image into a package."""

import hashlib
from collections.abc import Sequence
from itertools import chain
from pathlib import Path

from ota_core.crypto.algorithms import Suite
from ota_core.errors import InvalidInput, Rejected
from ota_core.io.files import draft_of, write_chunks
from ota_core.io.streams import file_chunks
from ota_core.keys.pairs import PrivateKey
from ota_core.keys.quorum import all_of
from ota_core.package.layout import DigestMode, Header, PackageContents, Preamble, digest_mode_for
from ota_core.package.verification import verify_package


def write_package(
    image: Path,
    package: Path,
    keys: Sequence[PrivateKey],
    *,
    hardware_id: str,
    release: int,
    label: str = "",
    digest: DigestMode | None = None,
) -> PackageContents:
    """Sign `image` with every key. `package` appears only once it has been read back as valid."""
    suite = Suite.of(key.algorithm for key in keys)
    header = Header(
        {algorithm.family: algorithm.wire_id for algorithm in suite.algorithms},
        digest_mode_for(suite, digest),
        hardware_id,
        release,
        label,
        image.stat().st_size,
    )
    message = header.signed_prefix() + _signed_form(image, header.digest)
    signatures = {
        key.algorithm.family: key.sign(message, hash_name=header.digest.scheme_hash) for key in keys
    }
    with draft_of(package) as draft:
        write_chunks(draft, chain([Preamble(header, signatures).pack()], file_chunks(image)))
        try:
            return verify_package(file_chunks(draft), all_of(key.public for key in keys))
        except Rejected as rejection:
            raise InvalidInput(
                f"a key is damaged, or the image changed while it was read ({rejection})"
            ) from None


def _signed_form(image: Path, mode: DigestMode) -> bytes:
    if mode is DigestMode.NONE:
        return image.read_bytes()
    with image.open("rb") as file:
        return hashlib.file_digest(file, mode.value).digest()
