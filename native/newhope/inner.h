/* What NewHope's files share. A vector has n entries, each in [0, q) on the way in and out. */
#ifndef NEWHOPE_INNER_H
#define NEWHOPE_INNER_H

#include "newhope.h"

#define Q 12289U
#define HALF_Q 6144U
#define MAX_N 1024
#define SEED ((size_t)NEWHOPE_SEED_BYTES)
#define PACKED_BYTES(n) ((size_t)(n) * 14 / 8)
#define COMPRESSED_BYTES(n) ((size_t)(n) * 3 / 8)

/* Tells the constant-time check that bytes which came from a secret are about to be published. */
#ifdef NEWHOPE_MEMCHECK
#include <valgrind/memcheck.h>
#define DECLASSIFY(bytes, length) ((void)VALGRIND_MAKE_MEM_DEFINED(bytes, length))
#else
#define DECLASSIFY(bytes, length) ((void)0)
#endif

/* x mod q, for x < 2q. */
static inline uint16_t reduce_once(uint32_t x)
{
    const uint16_t less = (uint16_t)(x - Q);
    return (uint16_t)(less + ((0U - ((uint32_t)less >> 15)) & Q));
}

/* hash.c */

typedef struct {
    const uint8_t *data;
    size_t length;
} span;

typedef struct {
    uint64_t lanes[25];
    size_t rate;
    size_t offset;
} sponge;

#define RATE_128 168 /* (1600 - 2 * 128) / 8 */
#define RATE_256 136 /* (1600 - 2 * 256) / 8 */

/* Absorbs `first`, then `second`, and leaves the sponge ready to squeeze. */
void newhope_absorb(sponge *state, size_t rate, span first, span second);
void newhope_squeeze(sponge *state, uint8_t *out, size_t length);
void newhope_shake256(uint8_t *out, size_t length, span first, span second);
/* Zeroes memory that is about to go out of scope. */
void newhope_wipe(void *memory, size_t length);

/* ring.c */

/* Reads x[i] as the coefficient of Y^rev(i), and leaves the value at gamma^(2k + 1) in x[k]. */
void newhope_ntt(uint16_t *x, size_t n);
/* Leaves coefficients in natural order, so it does not undo newhope_ntt. */
void newhope_inverse_ntt(uint16_t *x, size_t n);
/* Entry by entry, into x. */
void newhope_multiply(uint16_t *restrict x, const uint16_t *restrict y, size_t n);
void newhope_add(uint16_t *restrict x, const uint16_t *restrict y, size_t n);
void newhope_subtract(uint16_t *restrict x, const uint16_t *restrict y, size_t n);

/* sample.c */

/* The time that this takes depends on `rho`, which is public. */
void newhope_uniform(uint16_t *x, size_t n, const uint8_t rho[SEED]);
void newhope_noise(uint16_t *x, size_t n, const uint8_t sigma[SEED], uint8_t nonce);

/* coding.c */

void newhope_pack(uint8_t *out, const uint16_t *x, size_t n);
void newhope_unpack(uint16_t *x, const uint8_t *in, size_t n);
void newhope_compress(uint8_t *out, const uint16_t *x, size_t n);
void newhope_decompress(uint16_t *x, const uint8_t *in, size_t n);
void newhope_encode(uint16_t *x, const uint8_t message[SEED], size_t n);
void newhope_decode(uint8_t message[SEED], const uint16_t *x, size_t n);

#endif
