/* Vectors from seeds, 64 entries to each SHAKE stream. */

#include "inner.h"

#define BLOCK ((size_t)64)

void newhope_uniform(uint16_t *x, size_t n, const uint8_t rho[SEED])
{
    for (size_t block = 0; block < n / BLOCK; block++) {
        const uint8_t suffix = (uint8_t)block;
        sponge state;
        newhope_absorb(&state, RATE_128, (span){rho, SEED}, (span){&suffix, 1});
        for (size_t j = 0; j < BLOCK;) {
            uint8_t bytes[2];
            newhope_squeeze(&state, bytes, sizeof bytes);
            const uint32_t word = bytes[0] | (uint32_t)bytes[1] << 8;
            if (word < 5 * Q) {
                /* 5 / 2^16 is a little under 1 / q, so the quotient is short by at most 1. */
                x[(block * BLOCK) + j++] = reduce_once(word - (((5 * word) >> 16) * Q));
            }
        }
    }
}

/* Without a table, whose addresses would give the byte away. */
static uint32_t bits_set(uint32_t byte)
{
    const uint32_t pairs = byte - ((byte >> 1) & 0x55U);
    const uint32_t nibbles = (pairs & 0x33U) + ((pairs >> 2) & 0x33U);
    return (nibbles + (nibbles >> 4)) & 0x0FU;
}

void newhope_noise(uint16_t *x, size_t n, const uint8_t sigma[SEED], uint8_t nonce)
{
    uint8_t bytes[2 * BLOCK];
    for (size_t block = 0; block < n / BLOCK; block++) {
        const uint8_t suffix[] = {nonce, (uint8_t)block};
        newhope_shake256(bytes, sizeof bytes, (span){sigma, SEED}, (span){suffix, sizeof suffix});
        for (size_t j = 0; j < BLOCK; j++) {
            x[(block * BLOCK) + j] =
                reduce_once(Q + bits_set(bytes[2 * j]) - bits_set(bytes[(2 * j) + 1]));
        }
    }
    newhope_wipe(bytes, sizeof bytes);
}
