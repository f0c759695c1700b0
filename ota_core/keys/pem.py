"""Key files for Falcon and Dilithium, which have no form that OpenSSL reads.

Inside PEM armour: a format version byte, the algorithm's wire id, then the key material.
An ML-DSA private key that came without its seed is held in this form too.
"""

import base64
import re
from typing import Literal

from ota_core.crypto.algorithms import BY_WIRE_ID, Algorithm, Kind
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


def armour(half: Half, algorithm: Algorithm, material: bytes) -> str:
    lines = wrapped(bytes([FORMAT_VERSION, algorithm.wire_id]) + material)
    return f"-----BEGIN PQOTA {half} KEY-----\n{lines}\n-----END PQOTA {half} KEY-----\n"


def unarmour(half: Half, text: str) -> tuple[Algorithm, bytes] | None:
    """Return None if the text is not in this format at all."""
    begin = f"-----BEGIN PQOTA {half} KEY-----"
    if begin not in text:
        return None
    body, end, _ = text.partition(begin)[2].partition(f"-----END PQOTA {half} KEY-----")
    if not end or len(data := unwrapped(body)) < 2:
        raise InvalidInput(DAMAGED)
    if data[0] != FORMAT_VERSION:
        raise InvalidInput(f"key format {data[0]} needs a newer pqota")
    algorithm = BY_WIRE_ID.get(data[1])
    kinds = (Kind.FALCON, Kind.DILITHIUM, *([Kind.ML_DSA] if half == "PRIVATE" else []))
    if algorithm is None or algorithm.kind not in kinds:
        raise InvalidInput(f"unknown algorithm id {data[1]} in the key")
    return algorithm, data[2:]
