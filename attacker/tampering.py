"""Turning an attack's substitute into a reply, marked with where it departs from the honest one."""

from collections.abc import Iterable
from dataclasses import replace

from attacker.attack import Status, Stream, Substitute
from attacker.recording.witness import Witness
from ota_core.io.streams import ChunkReader, file_chunks
from ota_service.proxy.traffic import TAMPERED_HEADER, Reply

_IN_THE_STATUS = -1


def tampered(
    attack_id: str, honest: Reply | None, substitute: Substitute, witness: Witness | None = None
) -> tuple[Reply, str | None]:
    """The reply, and what it is. That is None if it alters nothing, as a replay may not."""
    reply, offset, what = _compared(honest, substitute)
    if offset is None:
        return reply, None
    if witness:
        reply = replace(reply, chunks=witness.watching(reply.chunks, offset))
    return reply.with_header(TAMPERED_HEADER, f"{attack_id} {offset}"), what


def _compared(honest: Reply | None, substitute: Substitute) -> tuple[Reply, int | None, str]:
    if isinstance(substitute, Status):
        same = honest is not None and honest.status == substitute.code
        reply = Reply(substitute.code, [], {"Content-Length": "0"})
        passed_on = "" if honest else "; the request was not passed on"
        return reply, None if same else _IN_THE_STATUS, f"HTTP status {substitute.code}{passed_on}"
    if isinstance(substitute, Stream):
        return Reply(200, substitute.chunks), substitute.honest_bytes, substitute.description

    def chunks() -> Iterable[bytes]:
        return [substitute] if isinstance(substitute, bytes) else file_chunks(substitute)

    length = len(substitute) if isinstance(substitute, bytes) else substitute.stat().st_size
    reply = Reply(200, chunks(), {"Content-Length": str(length)})
    if honest is None or honest.status != 200:
        return reply, 0, f"{length:,} bytes, where the repository sent no such file"
    offset = _first_difference(chunks(), honest.chunks)
    return reply, offset, f"{length:,} bytes, departing from the honest reply at byte {offset}"


def _first_difference(forged: Iterable[bytes], honest: Iterable[bytes]) -> int | None:
    reader, offset = ChunkReader(honest), 0
    for chunk in forged:
        other = reader.read(len(chunk))
        if chunk != other:
            pairs = enumerate(zip(chunk, other, strict=False))
            return offset + next((index for index, (a, b) in pairs if a != b), len(other))
        offset += len(chunk)
    return max(offset - 1, 0) if reader.read(1) else None  # cut short: it shows at the last byte
