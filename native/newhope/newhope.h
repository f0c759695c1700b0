/*
 * The NewHope key encapsulation mechanism: round 2, in its final version of 2020.
 *
 * NewHope was not standardised. It is here for `pqota bench` to compare, and protects nothing.
 *
 * Freestanding C11: no heap, no mutable globals, no division, and no branch or address that
 * depends on a secret. The caller supplies the randomness. Buffers must not overlap, and have the
 * sizes that the variant states. Every byte string of the right size is a valid input.
 */
#ifndef NEWHOPE_H
#define NEWHOPE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define NEWHOPE_SEED_BYTES 32
#define NEWHOPE_KEYPAIR_SEED_BYTES 64
#define NEWHOPE_SHARED_BYTES 32
#define NEWHOPE_MAX_PUBLIC_BYTES 1824
#define NEWHOPE_MAX_SECRET_BYTES 3680
#define NEWHOPE_MAX_CIPHERTEXT_BYTES 2208
#define NEWHOPE_VARIANTS 4

typedef struct {
    const char *name;
    size_t n;
    bool cca; /* otherwise a key pair is safe for one exchange only */
    size_t public_bytes;
    size_t secret_bytes;
    size_t ciphertext_bytes;
} newhope_variant;

/* "newhope-512-cpa", "newhope-512-cca", "newhope-1024-cpa" and "newhope-1024-cca". */
extern const newhope_variant newhope_variants[NEWHOPE_VARIANTS];

/* The seed is d, then z, which only the CCA variants read. */
void newhope_keypair(const newhope_variant *variant, uint8_t *public_key, uint8_t *secret_key,
                     const uint8_t seed[NEWHOPE_KEYPAIR_SEED_BYTES]);

void newhope_encapsulate(const newhope_variant *variant, uint8_t *ciphertext,
                         uint8_t shared[NEWHOPE_SHARED_BYTES], const uint8_t *public_key,
                         const uint8_t seed[NEWHOPE_SEED_BYTES]);

/* It cannot fail: under CCA, an altered ciphertext gives an unrelated secret. */
void newhope_decapsulate(const newhope_variant *variant, uint8_t shared[NEWHOPE_SHARED_BYTES],
                         const uint8_t *ciphertext, const uint8_t *secret_key);

#endif
