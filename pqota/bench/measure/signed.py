"""Packages in memory, and the least work that checks one."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

from ota_core.crypto import Verifier
from ota_core.io.streams import CHUNK_SIZE
from ota_core.keys.pairs import PrivateKey
from ota_core.package.layout import DigestMode, Header, Preamble
from ota_core.package.verification import check_release
from pqota.bench.cases import image_of

HARDWARE, RELEASE = "bench", 1
_Stream = TypeVar("_Stream", bound=Any)  # a hash or a verification: whatever has `update`


class ImageInMemory:
    def __init__(self, size: int) -> None:
        self.data = image_of(size)
        # The content repeats, so one buffer serves throughout, as it does in reading a file.
        whole, rest = divmod(size, CHUNK_SIZE)
        self.chunks = whole * [self.data[:CHUNK_SIZE]] + [self.data[:rest]]
        self._signed_forms = {DigestMode.NONE: self.data}

    def fed_to(self, stream: _Stream) -> _Stream:
        for chunk in self.chunks:
            stream.update(chunk)
        return stream

    def signed_form(self, mode: DigestMode) -> bytes:
        if mode not in self._signed_forms:
            self._signed_forms[mode] = hashlib.new(mode, self.data).digest()
        return self._signed_forms[mode]


@dataclass(frozen=True)
class PackageInMemory:
    preamble: Preamble
    prefix: bytes  # what the key signs before the image
    image: ImageInMemory

    @cached_property
    def chunks(self) -> list[bytes]:
        return [self.preamble.pack(), *self.image.chunks]


def sign(keys: Sequence[PrivateKey], image: ImageInMemory, mode: DigestMode) -> PackageInMemory:
    ids = {key.algorithm.family: key.algorithm.wire_id for key in keys}
    header = Header(ids, mode, HARDWARE, RELEASE, "", len(image.data))
    message = header.signed_prefix() + image.signed_form(mode)
    signatures = {
        key.algorithm.family: key.sign(message, hash_name=mode.scheme_hash) for key in keys
    }
    return PackageInMemory(Preamble(header, signatures), header.signed_prefix(), image)


class PackageCheck:
    """The key, the image, then the verdict: apart, so that each can be timed.

    The agent's `verify_package` also parses the header, and takes the image's SHA-256 to name it.
    """

    def __init__(self, key: Verifier, package: PackageInMemory) -> None:
        (signature,) = package.preamble.signatures.values()
        self._header = package.preamble.header
        self._image = package.image
        self._verification = key.begin(signature, hash_name=self._header.digest.scheme_hash)
        self._verification.update(package.prefix)

    def hash_image(self) -> None:
        if self._header.digest is DigestMode.NONE:
            self._image.fed_to(self._verification)
        else:
            self._verification.update(self._image.fed_to(hashlib.new(self._header.digest)).digest())

    def finish(self) -> None:
        self._verification.finish()
        check_release(self._header.release, RELEASE)
