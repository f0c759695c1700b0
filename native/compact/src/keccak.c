/*
 * Keccak-f[1600] (FIPS 202, section 3).
 *
 * On a 32-bit core each lane is bit-interleaved: one word holds its even bits and one its odd bits,
 * so that a rotation is one instruction per word. That pays for part of the second pass. A 64-bit
 * core gains nothing by it, and borrows the portable permutation.
 */

#include "keccak.h"

#include "compiler.h"

#define LANES 25

#ifndef PQOTA_COMPACT_INTERLEAVED
#define PQOTA_COMPACT_INTERLEAVED (SIZE_MAX <= UINT32_MAX)
#endif

#if PQOTA_COMPACT_INTERLEAVED

#define ROUNDS 24

/* The even and the odd bits of each constant, whose bit 2^j - 1 is rc(j + 7i) (algorithm 6). */
/* clang-format off */
static const uint32_t round_constants[ROUNDS][2] = {
    {1, 0x00000000}, {0, 0x00000089}, {0, 0x8000008B}, {0, 0x80008080},
    {1, 0x0000008B}, {1, 0x00008000}, {1, 0x80008088}, {1, 0x80000082},
    {0, 0x0000000B}, {0, 0x0000000A}, {1, 0x00008082}, {0, 0x00008003},
    {1, 0x0000808B}, {1, 0x8000000B}, {1, 0x8000008A}, {1, 0x80000081},
    {0, 0x80000081}, {0, 0x80000008}, {0, 0x00000083}, {0, 0x80008003},
    {1, 0x80008088}, {0, 0x80000088}, {1, 0x00008000}, {0, 0x80008082},
};
/* clang-format on */

/* Exchanges the bits under `mask` with those `distance` above them. */
static ALWAYS_INLINE uint32_t exchange(uint32_t word, uint32_t mask, unsigned distance)
{
    const uint32_t differing = (word ^ word >> distance) & mask;
    return word ^ differing ^ differing << distance;
}

/* Gathers the even bits in the low half, and the odd bits in the high. */
static ALWAYS_INLINE uint32_t unzip(uint32_t word)
{
    word = exchange(exchange(word, 0x22222222, 1), 0x0C0C0C0C, 2);
    return exchange(exchange(word, 0x00F000F0, 4), 0x0000FF00, 8);
}

static ALWAYS_INLINE uint32_t zip(uint32_t word)
{
    word = exchange(exchange(word, 0x0000FF00, 8), 0x00F000F0, 4);
    return exchange(exchange(word, 0x0C0C0C0C, 2), 0x22222222, 1);
}

void pqota_compact_keccak_clear_from(pqota_compact_sponge *sponge, size_t index)
{
    for (; index < LANES; index++) {
        sponge->lanes.halves[2 * index] = 0;
        sponge->lanes.halves[(2 * index) + 1] = 0;
    }
}

void pqota_compact_keccak_add(pqota_compact_sponge *sponge, size_t index, uint64_t lane)
{
    const uint32_t low = unzip((uint32_t)lane);
    const uint32_t high = unzip((uint32_t)(lane >> 32));
    sponge->lanes.halves[2 * index] ^= (low & 0xFFFF) | high << 16;
    sponge->lanes.halves[(2 * index) + 1] ^= low >> 16 | (high & 0xFFFF0000);
}

uint64_t pqota_compact_keccak_read(const pqota_compact_sponge *sponge, size_t index)
{
    const uint32_t even = sponge->lanes.halves[2 * index];
    const uint32_t odd = sponge->lanes.halves[(2 * index) + 1];
    return zip((even & 0xFFFF) | odd << 16) | (uint64_t)zip(even >> 16 | (odd & 0xFFFF0000)) << 32;
}

static ALWAYS_INLINE uint32_t rotate(uint32_t word, unsigned bits)
{
    return word << bits | word >> ((32 - bits) % 32);
}

static ALWAYS_INLINE uint32_t parity(const uint32_t *in, size_t word)
{
    return in[word] ^ in[word + 10] ^ in[word + 20] ^ in[word + 30] ^ in[word + 40];
}

/* One half of lane (x, y) after theta and rho. An odd rotation swaps the halves. */
static ALWAYS_INLINE uint32_t moved(const uint32_t *in, const uint32_t *d, unsigned half, size_t x,
                                    size_t y, unsigned offset)
{
    const size_t word = (2 * x) + (half ^ (offset % 2));
    return rotate(in[word + (10 * y)] ^ d[word], (offset + 1 - half) / 2);
}

static ALWAYS_INLINE void chi(uint32_t *row, uint32_t b0, uint32_t b1, uint32_t b2, uint32_t b3,
                              uint32_t b4)
{
    row[0] = b0 ^ (~b1 & b2);
    row[2] = b1 ^ (~b2 & b3);
    row[4] = b2 ^ (~b3 & b4);
    row[6] = b3 ^ (~b4 & b0);
    row[8] = b4 ^ (~b0 & b1);
}

/* The offsets are those of table 2. Pi fills (x, y) from (x + 3y mod 5, x). */
static ALWAYS_INLINE void half_round(uint32_t *out, const uint32_t *in, const uint32_t *d,
                                     unsigned half)
{
    out += half;
#define LANE(x, y, offset) moved(in, d, half, x, y, offset)
    chi(&out[0], LANE(0, 0, 0), LANE(1, 1, 44), LANE(2, 2, 43), LANE(3, 3, 21), LANE(4, 4, 14));
    chi(&out[10], LANE(3, 0, 28), LANE(4, 1, 20), LANE(0, 2, 3), LANE(1, 3, 45), LANE(2, 4, 61));
    chi(&out[20], LANE(1, 0, 1), LANE(2, 1, 6), LANE(3, 2, 25), LANE(4, 3, 8), LANE(0, 4, 18));
    chi(&out[30], LANE(4, 0, 27), LANE(0, 1, 36), LANE(1, 2, 10), LANE(2, 3, 15), LANE(3, 4, 56));
    chi(&out[40], LANE(2, 0, 62), LANE(3, 1, 55), LANE(4, 2, 39), LANE(0, 3, 41), LANE(1, 4, 2));
#undef LANE
}

/*
 * All but iota. The pointers are not `restrict` on purpose: a compiler that may keep words across
 * the stores runs out of registers, and spills them to the stack.
 */
static NEVER_INLINE void keccak_round(uint32_t *out, const uint32_t *in, uint32_t *d)
{
    const uint32_t even[5] = {
        parity(in, 0), parity(in, 2), parity(in, 4), parity(in, 6), parity(in, 8),
    };
    const uint32_t odd[5] = {
        parity(in, 1), parity(in, 3), parity(in, 5), parity(in, 7), parity(in, 9),
    };
#pragma GCC unroll 5
    for (size_t x = 0; x < 5; x++) {
        d[2 * x] = even[(x + 4) % 5] ^ rotate(odd[(x + 1) % 5], 1);
        d[(2 * x) + 1] = odd[(x + 4) % 5] ^ even[(x + 1) % 5];
    }
    half_round(out, in, d, 0);
    half_round(out, in, d, 1);
}

void pqota_compact_keccak_permute(pqota_compact_sponge *sponge)
{
    /* Rounds alternate between two states, so that pi moves no data. */
    uint32_t other[2 * LANES];
    uint32_t d[10];
    uint32_t *in = sponge->lanes.halves;
    uint32_t *out = other;
    for (size_t i = 0; i < ROUNDS; i++) {
        keccak_round(out, in, d);
        out[0] ^= round_constants[i][0];
        out[1] ^= round_constants[i][1];
        uint32_t *const next = in;
        in = out;
        out = next;
    }
}

#else

#include "portable/portable.h"

void pqota_compact_keccak_clear_from(pqota_compact_sponge *sponge, size_t index)
{
    for (; index < LANES; index++) {
        sponge->lanes.whole[index] = 0;
    }
}

void pqota_compact_keccak_add(pqota_compact_sponge *sponge, size_t index, uint64_t lane)
{
    sponge->lanes.whole[index] ^= lane;
}

uint64_t pqota_compact_keccak_read(const pqota_compact_sponge *sponge, size_t index)
{
    return sponge->lanes.whole[index];
}

void pqota_compact_keccak_permute(pqota_compact_sponge *sponge)
{
    pqota_portable_keccak(sponge->lanes.whole);
}

#endif
