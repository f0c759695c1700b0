"""The rules for names and numbers that travel between services, as pydantic types."""

import re
import unicodedata
from collections.abc import Sequence
from typing import Annotated, Any, Protocol

from pydantic import AfterValidator, Field

from ota_core.errors import InvalidInput, abridged

MAX_COUNTER = 2**53 - 1  # the largest integer that every JSON reader keeps exact
MAX_HEADER_TEXT_BYTES = 64
NAME_PATTERN = r"[A-Za-z0-9][A-Za-z0-9._-]{0,79}"

# Python's own tables grow with its version, so these two are fixed, and a release that ran on any
# version has stored nothing that they refuse or change. First, Unicode 15's controls, format
# characters, separators but the space, surrogates, private use and noncharacters.
_UNPRINTABLE = (
    r"[\x00-\x1f\x7f-\xa0\xad\u0600-\u0605\u061c\u06dd\u070f\u0890\u0891\u08e2\u1680\u180e"
    r"\u2000-\u200f\u2028-\u202f\u205f-\u206f\u3000\ud800-\uf8ff\ufdd0-\ufdef\ufeff\ufff9-\ufffb"
    r"\U000110bd\U000110cd\U00013430-\U0001343f\U0001bca0-\U0001bca3\U0001d173-\U0001d17a"
    r"\U000e0001-\U000e007f\U000f0000-\U0010ffff"
    + "".join(chr(plane << 16 | last) for plane in range(15) for last in (0xFFFE, 0xFFFF))
    + "]"
)
# Then what Unicode 15 to 18 reorder or compose, and 14 does not know. It is left as it is.
_LATER_MARKS = (
    r"([\u05c8\u05c9\u0897\u1acf-\u1aff\U000105c0-\U000105ff\U00010d69-\U00010d6d"
    r"\U00010ec0-\U00010eff\U00011380-\U000113ff\U00011f41\U00011f42\U00016100-\U0001613f"
    r"\U00016d40-\U00016d7f\U0001d127\U0001d128\U0001d250-\U0001d281"
    r"\U0001e08f\U0001e4ec-\U0001e4ef\U0001e5ee\U0001e5ef\U0001e6e3-\U0001e6f5])"
)


def check_name(name: str) -> str:
    """Names go into URLs and file names, so they cannot hold anything that means more there."""
    if not re.fullmatch(NAME_PATTERN, name):
        raise InvalidInput(
            f"{_quoted(name)} is not a valid name: use up to 80 letters, digits, '.', '_' or '-', "
            "starting with a letter or digit"
        )
    return name


def check_text(text: str) -> str:
    """Return printable text in the normal form (NFC) that Uptane asks for."""
    if text.isascii() and text.isprintable():
        return text
    if re.search(_UNPRINTABLE, text):
        raise InvalidInput(f"{_quoted(text)} holds a character that cannot be printed")
    return "".join(unicodedata.normalize("NFC", part) for part in re.split(_LATER_MARKS, text))


def check_label(text: str) -> str:
    # Sorting a run of marks takes the square of its length, and no text shrinks to a quarter.
    is_hopeless = len(text) > 4 * MAX_HEADER_TEXT_BYTES
    if is_hopeless or len((text := check_text(text)).encode()) > MAX_HEADER_TEXT_BYTES:
        raise InvalidInput(f"{_quoted(text)} is longer than {MAX_HEADER_TEXT_BYTES} bytes")
    return text


def check_hardware_id(text: str) -> str:
    if not text.strip():
        raise InvalidInput("a hardware id cannot be empty")
    return check_label(text)


def _quoted(text: str) -> str:
    return repr(abridged(text, 160))


class _ValidationFailure(Protocol):
    def errors(self) -> Sequence[Any]: ...


def first_problem(error: _ValidationFailure) -> str:
    """One line for a failed validation, which leaves out the input: it may be a secret."""
    problem = error.errors()[0]
    place = ".".join(abridged(str(part), 160) for part in problem["loc"])
    message = problem["msg"].removeprefix("Value error, ")
    return f"{place}: {message}" if place else message


Name = Annotated[str, AfterValidator(check_name)]
Label = Annotated[str, AfterValidator(check_label)]
HardwareId = Annotated[str, AfterValidator(check_hardware_id)]
EcuId = Annotated[str, Field(min_length=1, max_length=160), AfterValidator(check_text)]
Counter = Annotated[int, Field(ge=0, le=MAX_COUNTER)]
Sha256 = Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]
