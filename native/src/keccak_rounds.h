/*
 * Keccak-f[1600] (FIPS 202, section 3), unrolled so that every index and rotation is constant.
 *
 * Before including this, define the type keccak_lane, as uint64_t or a vector of them, and
 * KECCAK_TARGET, as the attribute that selects the instructions.
 */
#ifndef PQOTA_KECCAK_ROUNDS_H
#define PQOTA_KECCAK_ROUNDS_H

#include "portable/portable.h"

static KECCAK_TARGET ALWAYS_INLINE keccak_lane rotate(keccak_lane lane, unsigned bits)
{
    return lane << bits | lane >> ((64 - bits) % 64);
}

static KECCAK_TARGET ALWAYS_INLINE keccak_lane parity(const keccak_lane *lanes, size_t x)
{
    return lanes[x] ^ lanes[x + 5] ^ lanes[x + 10] ^ lanes[x + 15] ^ lanes[x + 20];
}

static KECCAK_TARGET ALWAYS_INLINE void chi(keccak_lane *row, keccak_lane b0, keccak_lane b1,
                                            keccak_lane b2, keccak_lane b3, keccak_lane b4)
{
    row[0] = b0 ^ (~b1 & b2);
    row[1] = b1 ^ (~b2 & b3);
    row[2] = b2 ^ (~b3 & b4);
    row[3] = b3 ^ (~b4 & b0);
    row[4] = b4 ^ (~b0 & b1);
}

static KECCAK_TARGET ALWAYS_INLINE void
keccak_round(keccak_lane *restrict out, const keccak_lane *restrict in, uint64_t constant)
{
    const keccak_lane c[5] = {
        parity(in, 0), parity(in, 1), parity(in, 2), parity(in, 3), parity(in, 4),
    };
    const keccak_lane d[5] = {
        c[4] ^ rotate(c[1], 1), c[0] ^ rotate(c[2], 1), c[1] ^ rotate(c[3], 1),
        c[2] ^ rotate(c[4], 1), c[3] ^ rotate(c[0], 1),
    };

    /* Theta, then rho with the offsets of table 2. Pi fills (x, y) from (x + 3y mod 5, x). */
#define LANE(x, y, offset) rotate(in[(x) + (5 * (y))] ^ d[x], offset)
    chi(&out[0], LANE(0, 0, 0), LANE(1, 1, 44), LANE(2, 2, 43), LANE(3, 3, 21), LANE(4, 4, 14));
    chi(&out[5], LANE(3, 0, 28), LANE(4, 1, 20), LANE(0, 2, 3), LANE(1, 3, 45), LANE(2, 4, 61));
    chi(&out[10], LANE(1, 0, 1), LANE(2, 1, 6), LANE(3, 2, 25), LANE(4, 3, 8), LANE(0, 4, 18));
    chi(&out[15], LANE(4, 0, 27), LANE(0, 1, 36), LANE(1, 2, 10), LANE(2, 3, 15), LANE(3, 4, 56));
    chi(&out[20], LANE(2, 0, 62), LANE(3, 1, 55), LANE(4, 2, 39), LANE(0, 3, 41), LANE(1, 4, 2));
#undef LANE
    out[0] ^= constant;
}

static KECCAK_TARGET ALWAYS_INLINE void keccak_rounds(keccak_lane lanes[25])
{
    /* Rounds alternate between two states, so that pi moves no data. */
    keccak_lane other[25];
    for (size_t i = 0; i < KECCAK_ROUNDS; i += 2) {
        keccak_round(other, lanes, pqota_keccak_constants[i]);
        keccak_round(lanes, other, pqota_keccak_constants[i + 1]);
    }
}

#endif
