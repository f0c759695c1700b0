"""The rules for names and numbers that travel between services, as pydantic types."""

import re
import unicodedata
from collections.abc import Sequence
from typing import Annotated, Any, Protocol

from pydantic import AfterValidator, Field

from ota_core.errors import InvalidInput

MAX_COUNTER = 2**53 - 1  # the largest integer that every JSON reader keeps exact
MAX_HEADER_TEXT_BYTES = 64
NAME_PATTERN = r"[A-Za-z0-9][A-Za-z0-9._-]{0,79}"


def check_name(name: str) -> str:
    """Names go into URLs and file names, so they cannot hold anything that means more there."""
    if not re.fullmatch(NAME_PATTERN, name):
        raise InvalidInput(
            f"{name!r} is not a valid name: use up to 80 letters, digits, '.', '_' or '-', "
            "starting with a letter or digit"
        )
    return name


def check_text(text: str) -> str:
    """Return printable text in the normal form (NFC) that Uptane asks for."""
    if not text.isprintable():
        raise InvalidInput(f"{text!r} holds a character that cannot be printed")
    return unicodedata.normalize("NFC", text)


def check_label(text: str) -> str:
    text = check_text(text)
    if len(text.encode()) > MAX_HEADER_TEXT_BYTES:
        raise InvalidInput(f"{text!r} is longer than {MAX_HEADER_TEXT_BYTES} bytes")
    return text


def check_hardware_id(text: str) -> str:
    if not text.strip():
        raise InvalidInput("a hardware id cannot be empty")
    return check_label(text)


class _ValidationFailure(Protocol):
    def errors(self) -> Sequence[Any]: ...


def first_problem(error: _ValidationFailure) -> str:
    """One line for a failed validation, which leaves out the input: it may be a secret."""
    problem = error.errors()[0]
    place = ".".join(str(part) for part in problem["loc"])
    message = problem["msg"].removeprefix("Value error, ")
    return f"{place}: {message}" if place else message


Name = Annotated[str, AfterValidator(check_name)]
Label = Annotated[str, AfterValidator(check_label)]
HardwareId = Annotated[str, AfterValidator(check_hardware_id)]
EcuId = Annotated[str, Field(min_length=1, max_length=160), AfterValidator(check_text)]
Counter = Annotated[int, Field(ge=0, le=MAX_COUNTER)]
Sha256 = Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]
