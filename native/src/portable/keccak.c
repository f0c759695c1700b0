/* Keccak-f[1600] (FIPS 202, section 3), unrolled so that every index and rotation is constant. */

#include "portable.h"

#ifdef __GNUC__
#define ALWAYS_INLINE inline __attribute__((always_inline))
#else
#define ALWAYS_INLINE inline
#endif

#define ROUNDS 24

/* Bit 2^j - 1 of constant i is rc(j + 7i), for j < 7 (algorithms 5 and 6). */
static const uint64_t round_constants[ROUNDS] = {
    0x0000000000000001, 0x0000000000008082, 0x800000000000808A, 0x8000000080008000,
    0x000000000000808B, 0x0000000080000001, 0x8000000080008081, 0x8000000000008009,
    0x000000000000008A, 0x0000000000000088, 0x0000000080008009, 0x000000008000000A,
    0x000000008000808B, 0x800000000000008B, 0x8000000000008089, 0x8000000000008003,
    0x8000000000008002, 0x8000000000000080, 0x000000000000800A, 0x800000008000000A,
    0x8000000080008081, 0x8000000000008080, 0x0000000080000001, 0x8000000080008008,
};

static ALWAYS_INLINE uint64_t rotate(uint64_t lane, unsigned bits)
{
    return lane << bits | lane >> ((64 - bits) % 64);
}

static ALWAYS_INLINE uint64_t parity(const uint64_t *lanes, size_t x)
{
    return lanes[x] ^ lanes[x + 5] ^ lanes[x + 10] ^ lanes[x + 15] ^ lanes[x + 20];
}

static ALWAYS_INLINE void chi(uint64_t *row, uint64_t b0, uint64_t b1, uint64_t b2, uint64_t b3,
                              uint64_t b4)
{
    row[0] = b0 ^ (~b1 & b2);
    row[1] = b1 ^ (~b2 & b3);
    row[2] = b2 ^ (~b3 & b4);
    row[3] = b3 ^ (~b4 & b0);
    row[4] = b4 ^ (~b0 & b1);
}

static ALWAYS_INLINE void keccak_round(uint64_t *restrict out, const uint64_t *restrict in,
                                       uint64_t constant)
{
    const uint64_t c[5] = {
        parity(in, 0), parity(in, 1), parity(in, 2), parity(in, 3), parity(in, 4),
    };
    const uint64_t d[5] = {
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

void pqota_portable_keccak(uint64_t lanes[25])
{
    /* Rounds alternate between two states, so that pi moves no data. */
    uint64_t other[25];
    for (size_t i = 0; i < ROUNDS; i += 2) {
        keccak_round(other, lanes, round_constants[i]);
        keccak_round(lanes, other, round_constants[i + 1]);
    }
}
