"""pqota's own key files, for the keys that have no form that OpenSSL reads.

Inside PEM armour: a format version byte, the algorithm's wire id, then the key material.
"""

import base64
import re
from typing import Literal

from ota_core.errors import InvalidInput

FORMAT_VERSION = 1
DAMAGED = "the key is damaged or cut short"
Half = Literal["PUBLIC", "PRIVATE"]


def wrapped(data: bytes) -> str:
    body = base64.b64encode(data).decode()
    return "\n".join(body[start : start + 64] for start in range(0, len(body), 64))


def unwrapped(body: str) -> bytes:
    try:
        return base64.b64decode(re.sub(r"\s", "", body), validate=True)
    except ValueError:
        raise InvalidInput(DAMAGED) from None


def armour(half: Half, wire_id: int, material: bytes) -> str:
    lines = wrapped(bytes([FORMAT_VERSION, wire_id]) + material)
    return f"-----BEGIN PQOTA {half} KEY-----\n{lines}\n-----END PQOTA {half} KEY-----\n"


def unarmour(half: Half, text: str) -> tuple[int, bytes] | None:
    """Return None if the text is not in this format at all."""
    begin = f"-----BEGIN PQOTA {half} KEY-----"
    if begin not in text:
        return None
    body, end, _ = text.partition(begin)[2].partition(f"-----END PQOTA {half} KEY-----")
    if not end or len(data := unwrapped(body)) < 2:
        raise InvalidInput(DAMAGED)
    if data[0] != FORMAT_VERSION:
        raise InvalidInput(f"key format {data[0]} needs a newer pqota")
    return data[1], data[2:]
