"""Resuming a download: `Range: bytes=N-`. Any other form is ignored, as HTTP allows."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from ota_core.streams import CHUNK_SIZE


def range_start(header: str | None) -> int | None:
    match = re.fullmatch(r"bytes=([0-9]{1,18})-", header or "")
    return int(match[1]) if match else None


@dataclass(frozen=True)
class Portion:
    """How to answer a request for a file: from which byte, if any, and under which headers."""

    status: int
    start: int | None
    headers: dict[str, str]

    @classmethod
    def of(cls, length: int, start: int | None) -> Self:
        if start is None:
            return cls(200, 0, {"Content-Length": str(length)})
        if start >= length:
            return cls(416, None, {"Content-Length": "0", "Content-Range": f"bytes */{length}"})
        span = f"bytes {start}-{length - 1}/{length}"
        return cls(206, start, {"Content-Length": str(length - start), "Content-Range": span})


def chunks_from(path: Path, start: int) -> Iterator[bytes]:
    with path.open("rb") as file:
        file.seek(start)
        while chunk := file.read(CHUNK_SIZE):
            yield chunk
