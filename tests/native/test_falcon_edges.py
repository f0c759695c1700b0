"""Falcon signatures that break exactly one rule, beside twins that just keep it.

A random alteration fails the norm check whatever else is wrong, so it cannot show that the other
checks exist. Here the key is fitted to the signature: h = (c - s1) / s2.
"""

import contextlib
import hashlib
import math
import random
import struct
from dataclasses import replace

import pytest

from support.vectors import Case

Q = 12289
NONCE, MESSAGE = bytes(range(40)), b"firmware"


class Falcon:
    def __init__(self, log_n, max_norm, padded_bytes):
        self.log_n, self.max_norm, self.padded_bytes = log_n, max_norm, padded_bytes
        self.n = 1 << log_n
        stream = hashlib.shake_256(NONCE + MESSAGE).digest(4 * self.n)
        self.c = [value for (value,) in struct.iter_unpack(">H", stream) if value < 5 * Q]

    def case(self, s2=1, s1=(), zero="000000001", trailer="", unreduced=0):
        s1 = [*s1, *[0] * (self.n - len(s1))]
        h = [(c - s) * pow(s2, -1, Q) % Q for c, s in zip(self.c, s1, strict=False)]
        h[0] += unreduced
        return self.encoded(h, compress(s2) + compress(0) * (self.n - 2) + zero + trailer)

    def case_for(self, s2):
        """For any invertible polynomial s2, with s1 = 0."""
        h = divide(self.c[: self.n], s2)
        return self.encoded(h, "".join(map(compress, s2)))

    def encoded(self, h, bits):
        key = bytes([self.log_n]) + pack("".join(f"{value:014b}" for value in h))
        signature = bytes([0x30 + self.log_n]) + NONCE + pack(bits)
        return Case(f"falcon-{self.n}", key, signature, MESSAGE)


def compress(value):
    return f"{value < 0:b}{abs(value) % 128:07b}{'0' * (abs(value) // 128)}1"


def divide(a, b, power=1024):
    """a / b modulo x^n - 7^power, by splitting that into x^(n/2) -+ root. 7 has order 2048."""
    if len(a) == 1:
        return [a[0] * pow(b[0], -1, Q) % Q]
    half, root = len(a) // 2, pow(7, power // 2, Q)

    def fold(f, x):
        return [(low + x * high) % Q for low, high in zip(f[:half], f[half:], strict=True)]

    plus = divide(fold(a, root), fold(b, root), power // 2)
    minus = divide(fold(a, -root), fold(b, -root), power // 2 + 1024)
    pairs, halve, unscale = list(zip(plus, minus, strict=True)), pow(2, -1, Q), pow(2 * root, -1, Q)
    return [(p + m) * halve % Q for p, m in pairs] + [(p - m) * unscale % Q for p, m in pairs]


def pack(bits):
    bits += "0" * (-len(bits) % 8)
    return int(bits, 2).to_bytes(len(bits) // 8)


def with_norm(total):
    """Coefficients of both signs, up to the largest possible, whose squares add up to `total`."""
    coefficients = []
    while total:
        root = min(math.isqrt(total), Q // 2)
        coefficients.append(root * (-1) ** len(coefficients))
        total -= root * root
    return coefficients


@pytest.fixture(params=[(9, 34034726, 666), (10, 70265242, 1280)], ids=["512", "1024"])
def falcon(request):
    return Falcon(*request.param)


@pytest.mark.parametrize("s2", [1, -2000])
@pytest.mark.parametrize("sign", [1, -1])
def test_norm_may_equal_the_bound(falcon, expect, s2, sign):
    for excess, verdict in ((0, "valid"), (1, "bad-signature")):
        s1 = [sign * value for value in with_norm(falcon.max_norm - s2 * s2 + excess)]
        expect(verdict, falcon.case(s2, s1))


def test_norm_does_not_wrap_at_32_bits(falcon, expect):
    expect("bad-signature", falcon.case(s1=with_norm(2**32)))


def test_s2_stops_at_2047(falcon, expect):
    expect("valid", *(falcon.case(s2) for s2 in (127, 128, -128, 2047, -2047)))
    expect("bad-signature", falcon.case(2048), falcon.case(-2048))


def test_long_coefficients_may_stand_anywhere(falcon, expect):
    # A run of them, after enough others to start at every bit of a byte, and again at the very end.
    rng, cases = random.Random(0), []
    for start in range(8):
        for longest, verdict in ((2047, "valid"), (2048, "bad-signature")):
            while True:
                s2 = [rng.randrange(-127, 128) for _ in range(falcon.n)]
                run = rng.sample([-longest, 1920, -511, 511, 512, -640], 6)
                s2[start : start + 6], s2[-3:] = run, [rng.choice([511, 1000]) for _ in range(3)]
                with contextlib.suppress(ValueError):  # s2 has no inverse
                    cases.append((verdict, falcon.case_for(s2)))
                    break
    for verdict in ("valid", "bad-signature"):
        expect(verdict, *(case for wanted, case in cases if wanted == verdict))


def test_minus_zero_is_refused(falcon, expect):
    expect("valid", falcon.case(zero="000000001"))
    expect("bad-signature", falcon.case(zero="100000001"))


def test_unused_bits_must_be_zero(falcon, expect):
    # 128 takes one more bit than the rest, which leaves seven unused.
    expect("valid", falcon.case(128, trailer="0000000"))
    expect("bad-signature", *(falcon.case(128, trailer=f"{1 << i:07b}") for i in range(7)))


def test_last_coefficient_must_be_terminated(falcon, expect):
    expect("bad-signature", falcon.case(zero="000000000"), falcon.case(zero="0"))


def test_a_coefficient_needs_its_first_byte_and_its_end(falcon, expect):
    # Each ends on a byte boundary, so no unused bit is left to give it away.
    expect("valid", falcon.case(128))
    expect("bad-signature", falcon.case(zero="1"), falcon.case(128, zero="00000000"))


def test_a_coefficient_does_not_wrap_at_32_bits(falcon, expect):
    case = falcon.case()
    zeros = bytes(2**32 // 128 // 8)  # each bit adds 128 to the last coefficient
    signature = case.signature[:-1] + zeros + case.signature[-1:]
    expect("bad-signature", replace(case, signature=signature))


def test_padding_is_zeros_to_the_one_length(falcon, expect):
    case, full = falcon.case(), falcon.padded_bytes

    def padded(length, start=b"", end=b""):
        return replace(case, signature=(case.signature + start).ljust(length, b"\0") + end)

    expect("valid", case, padded(full))
    expect("bad-signature", padded(len(case.signature) + 1), padded(full - 1), padded(full + 1))
    expect("bad-signature", padded(full, start=b"\x80"), padded(full - 1, end=b"\1"))


def test_each_header_has_one_value(falcon, expect):
    case = falcon.case()
    others = [bytes([value]) for value in range(256) if value != case.signature[0]]
    expect("bad-signature", *(replace(case, signature=h + case.signature[1:]) for h in others))
    others = [bytes([value]) for value in range(256) if value != case.key[0]]
    expect("bad-key", *(replace(case, key=h + case.key[1:]) for h in others))


def test_key_coefficients_must_be_reduced(falcon, expect):
    s1 = [(falcon.c[0] + Q // 2) % Q - Q // 2]  # makes h[0] zero, so the bad one is exactly q
    assert s1[0] ** 2 < falcon.max_norm
    expect("valid", falcon.case(s1=s1))
    expect("bad-key", falcon.case(s1=s1, unreduced=Q))
