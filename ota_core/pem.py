"""Key files for Falcon and Dilithium, which have no form that OpenSSL reads.

Inside PEM armour: a format version byte, the algorithm's wire id, then the key material.
"""

import base64
import binascii
import re
from typing import Literal

from ota_core.algorithms import BY_WIRE_ID, Algorithm, Kind
from ota_core.errors import InvalidInput

FORMAT_VERSION = 1
Half = Literal["PUBLIC", "PRIVATE"]


def armour(half: Half, algorithm: Algorithm, material: bytes) -> str:
    body = base64.b64encode(bytes([FORMAT_VERSION, algorithm.wire_id]) + material).decode()
    lines = "\n".join(body[start : start + 64] for start in range(0, len(body), 64))
    return f"-----BEGIN PQOTA {half} KEY-----\n{lines}\n-----END PQOTA {half} KEY-----\n"


def unarmour(half: Half, text: str) -> tuple[Algorithm, bytes] | None:
    """Return None if the text is not in this format at all."""
    begin = f"-----BEGIN PQOTA {half} KEY-----"
    if begin not in text:
        return None
    body, end, _ = text.partition(begin)[2].partition(f"-----END PQOTA {half} KEY-----")
    try:
        data = base64.b64decode(re.sub(r"\s", "", body), validate=True)
    except (binascii.Error, ValueError):
        data = b""
    if not end or len(data) < 2:
        raise InvalidInput("the key is damaged or cut short")
    if data[0] != FORMAT_VERSION:
        raise InvalidInput(f"key format {data[0]} needs a newer pqota")
    algorithm = BY_WIRE_ID.get(data[1])
    if algorithm is None or algorithm.kind not in (Kind.FALCON, Kind.DILITHIUM):
        raise InvalidInput(f"unknown algorithm id {data[1]} in the key")
    return algorithm, data[2:]
