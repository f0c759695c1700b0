"""Dilithium and ML-DSA signatures that break exactly one rule, beside twins that just keep it.

A random alteration changes the challenge whatever else is wrong, so it cannot show that the other
checks exist. Here the key has t1 = 0: w = A z then ignores the challenge, and any z and hint can be
completed to a signature. Each z has one non-zero coefficient, so w is a multiple of a column of A.
"""

import hashlib
from functools import cache

import pytest

from support.vectors import ML_DSA, Case

Q = 8380417
RHO = (106586).to_bytes(32)  # makes the sampler for A draw exactly q, which it must skip
MESSAGE = b"firmware"

# k, l, log2(gamma1), gamma2, beta, omega
LEVEL2 = (4, 4, 17, (Q - 1) // 88, 78, 80)
LEVEL3 = (6, 5, 19, (Q - 1) // 32, 196, 55)
LEVEL5 = (8, 7, 19, (Q - 1) // 32, 120, 75)
# The level, and the length of the challenge.
PARAMETERS = {
    "dilithium2": (LEVEL2, 32),
    "dilithium3": (LEVEL3, 32),
    "dilithium5": (LEVEL5, 32),
    "ml-dsa-44": (LEVEL2, 32),
    "ml-dsa-65": (LEVEL3, 48),
    "ml-dsa-87": (LEVEL5, 64),
}


def draws(row, column):
    stream = hashlib.shake_128(RHO + bytes([column, row])).digest(3 * 300)
    return [int.from_bytes(stream[i : i + 3], "little") % 2**23 for i in range(0, 900, 3)]


@cache
def matrix_entry(row, column):
    """One polynomial of A, by the definition of the inverse NTT."""
    terms = [draw for draw in draws(row, column) if draw < Q][:256]
    steps = [pow(1753, -(2 * int(f"{i:08b}"[::-1], 2) + 1), Q) for i in range(256)]
    coefficients = []
    for _ in range(256):
        coefficients.append(sum(terms) * pow(256, -1, Q) % Q)
        terms = [term * step % Q for term, step in zip(terms, steps, strict=True)]
    return coefficients


def pack(values, width):
    number = sum(value << width * i for i, value in enumerate(values))
    return number.to_bytes(len(values) * width // 8, "little")


class Scheme:
    def __init__(self, algorithm):
        self.algorithm = algorithm
        level, self.challenge_bytes = PARAMETERS[algorithm]
        self.k, self.l, self.log_gamma1, self.gamma2, beta, self.omega = level
        self.z_bound = (1 << self.log_gamma1) - beta
        self.key = RHO + bytes(320 * self.k)

    def use_hint(self, r, hinted):
        """FIPS 204, algorithms 36 and 40."""
        r0 = (r + self.gamma2 - 1) % (2 * self.gamma2) - self.gamma2 + 1
        r1, r0 = (0, r0 - 1) if r - r0 == Q - 1 else ((r - r0) // (2 * self.gamma2), r0)
        return (r1 + hinted * (1 if r0 > 0 else -1)) % ((Q - 1) // (2 * self.gamma2))

    def case(self, z=1, column=0, positions=(), ends=None, heeded=True):
        """Signed for the hint that a decoder with no checks would read, or else for none."""
        ends = ends or [len(positions)] * self.k
        hint = bytes(positions).ljust(self.omega, b"\0") + bytes(ends)
        w1 = []
        for row, (start, end) in enumerate(zip([0, *ends], ends, strict=False)):
            w = enumerate(z * a % Q for a in matrix_entry(row, column))
            w1 += [self.use_hint(r, heeded and i in hint[start:end]) for i, r in w]

        if self.algorithm in ML_DSA:
            prefix = hashlib.shake_256(self.key).digest(64) + b"\0\0"
        else:
            prefix = hashlib.shake_256(self.key).digest(32)
        mu = hashlib.shake_256(prefix + MESSAGE).digest(64)
        commitment = pack(w1, 6 if self.k == 4 else 4)
        challenge = hashlib.shake_256(mu + commitment).digest(self.challenge_bytes)

        fields = [1 << self.log_gamma1] * (256 * self.l)
        fields[256 * column] -= z
        signature = challenge + pack(fields, 1 + self.log_gamma1) + hint
        return Case(self.algorithm, self.key, signature, MESSAGE)

    def z_giving(self, r):
        """A z that makes some coefficient of w's first row equal r, and that position."""
        for position, a in enumerate(matrix_entry(0, 0)):
            z = (r * pow(a, -1, Q) + Q // 2) % Q - Q // 2
            if abs(z) < self.z_bound:
                return z, position
        raise AssertionError(f"no z gives {r}")


@pytest.fixture(params=PARAMETERS)
def scheme(request):
    return Scheme(request.param)


def test_a_draw_of_q_is_skipped(scheme, expect):
    assert Q in draws(0, 0)[:256]
    expect("valid", scheme.case())


def test_z_must_be_below_its_bound(scheme, expect):
    bound = scheme.z_bound
    for column in (0, scheme.l - 1):
        expect("valid", scheme.case(bound - 1, column), scheme.case(1 - bound, column))
        expect("bad-signature", scheme.case(bound, column), scheme.case(-bound, column))


def test_rounding_at_each_kind_of_boundary(scheme, expect):
    half = scheme.gamma2
    cases = []
    for r in (0, 1, half, half + 1, 2 * half, 2 * half + 1, Q - 1 - half, Q - half, Q - 2, Q - 1):
        z, position = scheme.z_giving(r)
        cases += [scheme.case(z), scheme.case(z, positions=[position])]
    expect("valid", *cases)


def test_hint_positions_must_rise_within_a_row(scheme, expect):
    two_rows = [1] + [2] * (scheme.k - 1)
    expect("valid", scheme.case(positions=[0, 255]), scheme.case(positions=[9, 9], ends=two_rows))
    expect("bad-signature", scheme.case(positions=[255, 0]), scheme.case(positions=[9, 9]))
    # A verifier that applied this one twice would step up, then back down.
    z, position = scheme.z_giving(1)
    expect("bad-signature", scheme.case(z, positions=[position] * 2, heeded=False))


def test_unused_hint_positions_must_be_zero(scheme, expect):
    ends = [1] * scheme.k
    expect("valid", scheme.case(positions=[5], ends=ends))
    for unused in ([1], [0] * (scheme.omega - 2) + [1]):
        expect("bad-signature", scheme.case(positions=[5, *unused], ends=ends))


def test_hint_rows_must_not_run_backwards(scheme, expect):
    expect("valid", scheme.case(positions=[5], ends=[1] * scheme.k))
    expect("bad-signature", scheme.case(positions=[5], ends=[1, 0] + [1] * (scheme.k - 2)))


def test_hint_holds_at_most_omega_positions(scheme, expect):
    omega, k = scheme.omega, scheme.k
    expect("valid", scheme.case(positions=range(omega)))
    # The position after the last would be the first row's end, which is larger and so in order.
    for end in (omega + 1, 255):
        expect("bad-signature", scheme.case(positions=range(omega), ends=[end] * k))


def test_every_byte_of_the_challenge_counts(scheme, expect):
    case = scheme.case()
    cases = []
    for at in range(scheme.challenge_bytes):
        signature = bytearray(case.signature)
        signature[at] ^= 1
        cases.append(Case(case.algorithm, case.key, bytes(signature), MESSAGE))
    expect("valid", case)
    expect("bad-signature", *cases)
