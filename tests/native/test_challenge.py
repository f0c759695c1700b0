"""The challenge sampler, when one block of SHAKE is not enough.

No signature gets there: with 60 non-zero coefficients at most, 69 of the block's 128 draws would
have to be refused, each with a chance below a quarter. So the sampler is asked for more of them.
"""

import hashlib
from pathlib import Path


def sample_in_ball(tau):
    """FIPS 204, algorithm 29, with signs past the 64th positive. Also gives the blocks it read."""
    stream = hashlib.shake_256(bytes(32)).digest(1000)
    signs, used, c = int.from_bytes(stream[:8], "little"), 8, [0] * 256
    for count, i in enumerate(range(256 - tau, 256)):
        while (j := stream[used]) > i:
            used += 1
        used += 1
        c[i] = c[j]
        c[j] = (-1) ** (signs >> count & 1)
    return c, -(-used // 136)


def test_the_challenge_runs_on_into_further_blocks(toolchain, build_sanitized):
    program = build_sanitized("challenge", "-Isrc", Path(__file__).with_name("challenge.c"))
    for tau, blocks in ((60, 1), (130, 2), (180, 3)):
        ours = [int(value) for value in toolchain.run(program, str(tau)).split()]
        assert (ours, blocks) == sample_in_ball(tau)
