"""A package's bytes, and which of them a key signs."""

import hashlib
import struct
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import Self

from ota_core.config.fields import MAX_COUNTER, check_hardware_id, check_label
from ota_core.crypto.algorithms import BY_WIRE_ID, Algorithm, Family, Suite
from ota_core.errors import InvalidInput, Rejected, RejectionCode
from ota_core.io.streams import ChunkReader
from ota_core.package.image import Image

FORMAT_VERSION = 1
_MAGIC = b"PQOTAPKG"
_DOMAIN_TAG = b"pqota package\0"
# magic, format version, classical id, PQ id, digest mode, 3 zeros, release, size, hardware, label
_HEADER = struct.Struct(">8sHBBB3xQQ64s64s")
_SIGNATURE_LENGTH = struct.Struct(">H")


class DigestMode(StrEnum):
    """In wire order: the header stores a mode's position."""

    NONE = "none"
    SHA256 = "sha256"
    SHA384 = "sha384"
    SHA512 = "sha512"

    @property
    def scheme_hash(self) -> str | None:
        """La Manna et al. hash the image with SHA-256 at every size of RSA and ECDSA key."""
        return "sha256" if self is DigestMode.NONE else None

    def suits(self, algorithm: Algorithm) -> bool:
        return self is not DigestMode.NONE or algorithm.can_stream


def digest_mode_for(suite: Suite, requested: DigestMode | None) -> DigestMode:
    mode = requested or DigestMode(suite.strongest.matching_hash)
    for algorithm in suite.algorithms:
        if not mode.suits(algorithm):
            raise InvalidInput(f"digest mode '{mode}' cannot be used with {algorithm}")
    return mode


@dataclass(frozen=True)
class Header:
    # Wire ids, not algorithms: an ECU must be able to skip a family it has never heard of.
    algorithm_ids: Mapping[Family, int]
    digest: DigestMode
    hardware_id: str
    release: int
    label: str
    image_size: int

    @property
    def suite_name(self) -> str:
        return "+".join(
            str(BY_WIRE_ID.get(wire_id, f"unknown-{wire_id:#04x}"))
            for wire_id in self.algorithm_ids.values()
        )

    def pack(self) -> bytes:
        if not 0 <= self.release <= MAX_COUNTER:
            raise InvalidInput(f"a release counter runs from 0 to {MAX_COUNTER}")
        return _HEADER.pack(
            _MAGIC,
            FORMAT_VERSION,
            *(self.algorithm_ids.get(family, 0) for family in Family),
            list(DigestMode).index(self.digest),
            self.release,
            self.image_size,
            check_hardware_id(self.hardware_id).encode(),
            check_label(self.label).encode(),
        )

    @classmethod
    def unpack(cls, data: bytes) -> Self:
        if not data.startswith(_MAGIC):
            raise _malformed("not a pqota package")
        if len(data) != _HEADER.size:
            raise _malformed("the package ends inside its header")
        _, version, classical, pq, mode, release, size, hardware, label = _HEADER.unpack(data)
        if version != FORMAT_VERSION:
            raise _malformed(f"package format {version} is not known to this pqota")
        try:
            header = cls(
                {
                    family: wire_id
                    for family, wire_id in zip(Family, (classical, pq), strict=True)
                    if wire_id
                },
                list(DigestMode)[mode],
                hardware.rstrip(b"\0").decode(),
                release,
                label.rstrip(b"\0").decode(),
                size,
            )
            # Signatures are checked over `pack()`, so no other bytes may stand for this header.
            canonical = header.pack() == data
        except (ValueError, IndexError):
            canonical = False
        if not canonical or not header.algorithm_ids:
            raise _malformed("the package header is damaged")
        return header

    def signed_prefix(self) -> bytes:
        """Each key signs this, followed by the image's digest or the image."""
        return _DOMAIN_TAG + self.pack()


@dataclass(frozen=True)
class Preamble:
    """All that comes before the image."""

    header: Header
    signatures: Mapping[Family, bytes]

    def pack(self) -> bytes:
        ordered = (self.signatures[family] for family in Family if family in self.signatures)
        framed = (_SIGNATURE_LENGTH.pack(len(signature)) + signature for signature in ordered)
        return self.header.pack() + b"".join(framed)

    @classmethod
    def read(cls, package: ChunkReader) -> Self:
        header = Header.unpack(package.read(_HEADER.size))
        return cls(header, {family: _read_signature(package) for family in header.algorithm_ids})


@dataclass(frozen=True)
class PackageContents:
    header: Header
    image_sha256: str

    def named(self, name: str) -> Image:
        return Image(
            name=name,
            length=self.header.image_size,
            sha256=self.image_sha256,
            release=self.header.release,
            label=self.header.label,
        )


def read_unverified(
    package: Iterable[bytes], sink: Callable[[bytes], object] = lambda _: None
) -> tuple[Preamble, PackageContents]:
    """Take a package apart without looking at its signatures."""
    reader = ChunkReader(package)
    preamble = Preamble.read(reader)
    digest = hashlib.sha256()
    for chunk in read_image(reader, preamble.header):
        digest.update(chunk)
        sink(chunk)
    return preamble, PackageContents(preamble.header, digest.hexdigest())


def read_image(package: ChunkReader, header: Header) -> Iterator[bytes]:
    """Yield the image that follows a preamble, and check that the package ends with it."""
    received = 0
    for chunk in package.stream(header.image_size):
        received += len(chunk)
        yield chunk
    if received < header.image_size:
        raise _malformed(
            f"the package is cut short: {received:,} of {header.image_size:,} image bytes"
        )
    if package.read(1):
        raise _malformed("there is data after the image")


def _read_signature(package: ChunkReader) -> bytes:
    prefix = package.read(_SIGNATURE_LENGTH.size)
    if len(prefix) == _SIGNATURE_LENGTH.size:
        (length,) = _SIGNATURE_LENGTH.unpack(prefix)
        signature = package.read(length)
        if len(signature) == length:
            return signature
    raise _malformed("the package ends inside a signature")


def _malformed(detail: str) -> Rejected:
    return Rejected(RejectionCode.MALFORMED, detail)
