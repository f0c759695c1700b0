/* SHAKE (FIPS 202) for any length of output, over the verifier's portable permutation. */

#include "../src/portable/portable.h"
#include "inner.h"

static void xor_byte(sponge *state, size_t offset, uint8_t byte)
{
    state->lanes[offset / 8] ^= (uint64_t)byte << (8 * (offset % 8));
}

static void absorb(sponge *state, span input)
{
    size_t offset = state->offset;
    for (size_t i = 0; i < input.length; i++) {
        xor_byte(state, offset++, input.data[i]);
        if (offset == state->rate) {
            pqota_portable_keccak(state->lanes);
            offset = 0;
        }
    }
    state->offset = offset;
}

void newhope_absorb(sponge *state, size_t rate, span first, span second)
{
    *state = (sponge){.rate = rate};
    absorb(state, first);
    absorb(state, second);
    /* SHAKE's suffix 1111, then pad10*1, least significant bit first. */
    xor_byte(state, state->offset, 0x1F);
    xor_byte(state, rate - 1, 0x80);
    state->offset = rate;
}

void newhope_squeeze(sponge *state, uint8_t *out, size_t length)
{
    size_t offset = state->offset;
    for (size_t i = 0; i < length; i++, offset++) {
        if (offset == state->rate) {
            pqota_portable_keccak(state->lanes);
            offset = 0;
        }
        out[i] = (uint8_t)(state->lanes[offset / 8] >> (8 * (offset % 8)));
    }
    state->offset = offset;
}

void newhope_shake256(uint8_t *out, size_t length, span first, span second)
{
    sponge state;
    newhope_absorb(&state, RATE_256, first, second);
    newhope_squeeze(&state, out, length);
    newhope_wipe(&state, sizeof state);
}

void newhope_wipe(void *memory, size_t length)
{
    uint8_t *bytes = memory;
    for (size_t i = 0; i < length; i++) {
        bytes[i] = 0;
    }
    /* The compiler must suppose that this reads the zeros. */
    __asm__ volatile("" : : "r"(memory) : "memory"); /* NOLINT(portability-no-assembler) */
}
