/*
 * Keccak-f[1600] for the Cortex-A53, in integer registers.
 *
 * AArch64's EOR and BIC can rotate their second operand. So rho is never carried out: each lane
 * is held still owing its rotation, and the instructions that read it pay the difference.
 */

#include "../simd/simd.h"

#ifdef PQOTA_NEON

/* Rho's offset (FIPS 202, table 2) for the lane that pi moves to x + 5y. */
static const unsigned owed[25] = {
    0, 44, 43, 21, 14, 28, 20, 3, 45, 61, 1, 6, 25, 8, 18, 27, 36, 10, 15, 56, 62, 55, 39, 41, 2,
};

/* To the left, modulo 64, so that a difference of offsets may wrap. */
static ALWAYS_INLINE uint64_t rotate(uint64_t lane, unsigned bits)
{
    return lane << (bits % 64) | lane >> ((0U - bits) % 64);
}

/* Every loop is unrolled, so that each index and rotation is a constant. */
static ALWAYS_INLINE void keccak_round(uint64_t lanes[25], uint64_t constant)
{
    uint64_t parity[5];
#pragma GCC unroll 5
    for (size_t x = 0; x < 5; x++) {
        uint64_t sum = lanes[x];
#pragma GCC unroll 4
        for (size_t i = x + 5; i < 25; i += 5) {
            sum ^= rotate(lanes[i], owed[i] - owed[x]);
        }
        parity[x] = sum; /* owing as lanes[x] does */
    }

    /* Theta settles the old debts, and rho makes the new. Pi fills (x, y) from (x + 3y, x). */
    uint64_t moved[25];
#pragma GCC unroll 5
    for (size_t column = 0; column < 5; column++) {
        const size_t left = (column + 4) % 5;
        const size_t right = (column + 1) % 5;
        const uint64_t sum = parity[left] ^ rotate(parity[right], owed[right] + 1 - owed[left]);
        const uint64_t d = rotate(sum, owed[left]);
#pragma GCC unroll 5
        for (size_t row = 0; row < 5; row++) {
            const size_t from = column + (5 * row);
            moved[row + (5 * (((2 * column) + (3 * row)) % 5))] =
                d ^ rotate(lanes[from], owed[from]);
        }
    }

#pragma GCC unroll 25
    for (size_t i = 0; i < 25; i++) {
        const size_t next = (i / 5 * 5) + ((i + 1) % 5);
        const size_t after = (i / 5 * 5) + ((i + 2) % 5);
        const uint64_t cleared = moved[after] & ~rotate(moved[next], owed[next] - owed[after]);
        lanes[i] = moved[i] ^ rotate(cleared, owed[after] - owed[i]);
    }
    lanes[0] ^= constant;
}

void pqota_neon_keccak(uint64_t lanes[25])
{
    uint64_t owing[25];
#pragma GCC unroll 25
    for (size_t i = 0; i < 25; i++) {
        owing[i] = rotate(lanes[i], 0U - owed[i]);
    }
    for (size_t i = 0; i < KECCAK_ROUNDS; i++) {
        keccak_round(owing, pqota_keccak_constants[i]);
    }
#pragma GCC unroll 25
    for (size_t i = 0; i < 25; i++) {
        lanes[i] = rotate(owing[i], owed[i]);
    }
}

#endif
