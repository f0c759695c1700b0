/* Vectors and messages to and from bytes. Fields are packed least significant bit first. */

#include "inner.h"

#define MESSAGE_BITS 256

static void store(uint8_t *out, uint64_t fields, size_t length)
{
    for (size_t i = 0; i < length; i++, fields >>= 8) {
        out[i] = (uint8_t)fields;
    }
}

static uint64_t load(const uint8_t *in, size_t length)
{
    uint64_t fields = 0;
    while (length > 0) {
        fields = fields << 8 | in[--length];
    }
    return fields;
}

void newhope_pack(uint8_t *out, const uint16_t *x, size_t n)
{
    for (size_t i = 0; i < n; i += 4) {
        uint64_t fields = 0;
        for (size_t j = 4; j > 0; j--) {
            fields = fields << 14 | x[i + j - 1];
        }
        store(&out[PACKED_BYTES(i)], fields, PACKED_BYTES(4));
    }
}

/* A field of q or more is no error: it counts mod q. */
void newhope_unpack(uint16_t *x, const uint8_t *in, size_t n)
{
    for (size_t i = 0; i < n; i += 4) {
        uint64_t fields = load(&in[PACKED_BYTES(i)], PACKED_BYTES(4));
        for (size_t j = 0; j < 4; j++, fields >>= 14) {
            x[i + j] = reduce_once((uint32_t)fields & 0x3FFFU);
        }
    }
}

/* 1 if a < b, and otherwise 0; both are under 2^31. */
static uint32_t is_less(uint32_t a, uint32_t b)
{
    return (a - b) >> 31;
}

/* floor((8x + h) / q) mod 8. A divide instruction would take a time that depends on x. */
static uint32_t nearest_eighth(uint32_t x)
{
    const uint32_t scaled = (8 * x) + HALF_Q;
    const uint32_t estimate = (5 * scaled) >> 16; /* short by at most 1 */
    return (estimate + 1 - is_less(scaled - (estimate * Q), Q)) & 7U;
}

void newhope_compress(uint8_t *out, const uint16_t *x, size_t n)
{
    for (size_t i = 0; i < n; i += 8) {
        uint32_t fields = 0;
        for (size_t j = 8; j > 0; j--) {
            fields = fields << 3 | nearest_eighth(x[i + j - 1]);
        }
        store(&out[COMPRESSED_BYTES(i)], fields, COMPRESSED_BYTES(8));
    }
}

void newhope_decompress(uint16_t *x, const uint8_t *in, size_t n)
{
    for (size_t i = 0; i < n; i += 8) {
        uint32_t fields = (uint32_t)load(&in[COMPRESSED_BYTES(i)], COMPRESSED_BYTES(8));
        for (size_t j = 0; j < 8; j++, fields >>= 3) {
            x[i + j] = (uint16_t)(((Q * (fields & 7U)) + 4) / 8);
        }
    }
}

void newhope_encode(uint16_t *x, const uint8_t message[SEED], size_t n)
{
    for (size_t i = 0; i < n; i++) {
        /* Volatile, or a compiler that sees a single bit may branch on it. */
        const volatile uint32_t bit = ((uint32_t)message[i / 8 % SEED] >> (i % 8)) & 1U;
        x[i] = (uint16_t)(bit * HALF_Q);
    }
}

static uint32_t distance_from_half(uint32_t x)
{
    const uint32_t below = 0U - is_less(x, HALF_Q);
    return ((x - HALF_Q) ^ below) - below;
}

void newhope_decode(uint8_t message[SEED], const uint16_t *x, size_t n)
{
    const uint32_t threshold = n == 512 ? HALF_Q : Q;
    for (size_t byte = 0; byte < SEED; byte++) {
        uint32_t bits = 0;
        for (size_t bit = 0; bit < 8; bit++) {
            uint32_t distance = 0;
            for (size_t i = (8 * byte) + bit; i < n; i += MESSAGE_BITS) {
                distance += distance_from_half(x[i]);
            }
            bits |= is_less(distance, threshold) << bit;
        }
        message[byte] = (uint8_t)bits;
    }
}
