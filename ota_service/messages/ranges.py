"""One range of bytes. A list of ranges, or a malformed one, is ignored, as HTTP allows."""

import re
from dataclasses import dataclass
from typing import Self


def range_start(header: str | None) -> int | None:
    """The N of `bytes=N-`, with which a vehicle resumes a download."""
    match = re.fullmatch(r"bytes=([0-9]{1,18})-", header or "")
    return int(match[1]) if match else None


@dataclass(frozen=True)
class ClosedRange:
    """`bytes=FIRST-LAST`, or without `first`, the file's final `last` bytes."""

    first: int | None
    last: int

    @classmethod
    def parse(cls, header: str | None) -> Self | None:
        match = re.fullmatch(r"bytes=([0-9]{0,18})-([0-9]{1,18})", header or "")
        if match is None or int(match[1] or 0) > int(match[2]):
            return None
        return cls(int(match[1]) if match[1] else None, int(match[2]))

    def within(self, length: int) -> tuple[int, int]:
        """Where it starts and stops in a file."""
        if self.first is None:
            return max(length - self.last, 0), length
        return self.first, min(self.last + 1, length)

    def __str__(self) -> str:
        return f"bytes={'' if self.first is None else self.first}-{self.last}"


@dataclass(frozen=True)
class RangeReply:
    """How to answer a request for a file: from which byte, if any, and under which headers."""

    status: int
    start: int | None
    headers: dict[str, str]

    @classmethod
    def of(cls, length: int, start: int | None, stop: int | None = None) -> Self:
        if start is None:
            return cls(200, 0, {"Content-Length": str(length)})
        if start >= length:
            return cls(416, None, {"Content-Length": "0", "Content-Range": f"bytes */{length}"})
        stop = length if stop is None else stop
        span = f"bytes {start}-{stop - 1}/{length}"
        return cls(206, start, {"Content-Length": str(stop - start), "Content-Range": span})
