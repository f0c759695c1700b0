"""Undoing a reply's content codings, which some stores apply although none was asked for."""

import zlib
from collections.abc import Iterator, Mapping

from ota_core.errors import Rejected, RejectionCode, Unavailable
from ota_core.io.streams import CHUNK_SIZE

_READABLE = {"gzip", "x-gzip", "deflate"}
_UNREADABLE = {"br", "zstd", "compress", "x-compress"}
_MAX_LAYERS = 2
_GZIP_OR_ZLIB = 32 + zlib.MAX_WBITS
_MAX_FRAMING_BYTES = 128 * 1024


def codings_of(headers: Mapping[str, str]) -> list[str]:
    """Other words, such as `identity` and S3's `aws-chunked`, leave the bytes as they are."""
    words = map(str.strip, headers.get("Content-Encoding", "").lower().split(","))
    return [word for word in words if word in _READABLE | _UNREADABLE]


def decoded(path: str, chunks: Iterator[bytes], codings: list[str]) -> Iterator[bytes]:
    """No more is unpacked than is read, so the reader's limits hold for the result."""
    if len(codings) > _MAX_LAYERS or not _READABLE.issuperset(codings):
        raise Unavailable(f"{path} came coded as {', '.join(codings):.80}, which cannot be read")
    for _ in codings:
        chunks = _inflated(path, chunks)
    yield from chunks


def _inflated(path: str, chunks: Iterator[bytes]) -> Iterator[bytes]:
    """urllib3's decoder would read for ever, unseen by any limit, what unpacks to nothing."""
    inflater, taken, given = zlib.decompressobj(_GZIP_OR_ZLIB), 0, 0
    for data in chunks:
        taken += len(data)
        if not data:
            yield data
        while data:
            if inflater.eof:  # gzip may have several members
                inflater = zlib.decompressobj(_GZIP_OR_ZLIB)
            try:
                piece = inflater.decompress(data, CHUNK_SIZE)
            except zlib.error as error:
                raise Unavailable(f"{path} cannot be unpacked ({error})") from None
            data = inflater.unused_data or inflater.unconsumed_tail
            given += len(piece)
            yield piece  # even an empty one, for the speed floor to see
        if taken > 2 * given + _MAX_FRAMING_BYTES:
            detail = f"{path}: {taken:,} bytes unpack to only {given:,}"
            raise Rejected(RejectionCode.TOO_LARGE, detail)
    if taken and not inflater.eof:
        raise Unavailable(f"{path} cannot be unpacked (it is cut short)")
