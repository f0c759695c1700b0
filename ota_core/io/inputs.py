"""Opening the files that a user names, with one clear message for each way that can go wrong."""

import json
import stat
from pathlib import Path

from ota_core.errors import InvalidInput


def check_input_file(path: Path, limit: int | None = None) -> None:
    if check_firmware(path, limit) == 0:
        raise InvalidInput(f"{path} is empty")


def check_firmware(path: Path, limit: int | None = None) -> int:
    """Any bytes will do, or none. Return how many there are."""
    if "\0" in str(path):
        raise InvalidInput(f"{str(path)!r} is not a file name")
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise InvalidInput(f"{path} is not a regular file")
        path.open("rb").close()
    except OSError as error:
        raise InvalidInput(f"cannot read {path}: {error.strerror}") from None
    if limit is not None and status.st_size > limit:
        raise InvalidInput(f"{path} is larger than the limit of {limit:,} bytes")
    return status.st_size


def read_as_saved(path: Path, limit: int) -> bytes:
    check_input_file(path, limit)
    return path.read_bytes()


def read_small_file(path: Path, limit: int) -> str:
    if text := text_of(read_as_saved(path, limit), path):
        return text
    raise InvalidInput(f"{path} is empty")


def text_of(data: bytes, name: Path | str, errors: str = "strict") -> str:
    """The one place where a user's file becomes text: UTF-8 or UTF-16, marked or not."""
    try:
        return data.decode(json.detect_encoding(data), errors)
    except UnicodeDecodeError as error:
        line = error.object[: error.start].count(b"\n") + 1
        raise InvalidInput(
            f"{name}:{line}: not a UTF-8 or UTF-16 text file; save it as UTF-8"
        ) from None
