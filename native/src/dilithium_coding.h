/*
 * The encodings, samplers and rounding that Dilithium and ML-DSA share, one polynomial at a time.
 * Algorithm numbers and symbols are those of FIPS 204.
 */
#ifndef PQOTA_DILITHIUM_CODING_H
#define PQOTA_DILITHIUM_CODING_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "kernels.h"
#include "pqota.h"

#define RHO_BYTES 32
#define T1_BYTES 320           /* 256 * (bitlen(q - 1) - d) / 8 */
#define MAX_W1_BYTES 192       /* 256 * bitlen(44 - 1) / 8 */
#define MAX_HINT_BYTES 84      /* omega + k, for ML-DSA-44 */
#define MAX_CHALLENGE_BYTES 64 /* lambda / 4, for ML-DSA-87 */

/* One column of table 1. */
typedef struct {
    size_t k, l;
    size_t tau;
    size_t omega;
    unsigned log_gamma1;
    int32_t beta;      /* tau * eta */
    int32_t w1_levels; /* (q - 1) / (2 * gamma2): 44 or 16 */
} dilithium_level;

static inline size_t dilithium_z_bytes(const dilithium_level *level)
{
    return (size_t)DILITHIUM_N / 8 * (1 + level->log_gamma1);
}

/* Algorithm 32. Entry (row, column) goes to a_hat[row * stride + column]. Out: 0 <= a_hat < q. */
void pqota_dilithium_expand_a(const pqota_backend *backend, const dilithium_level *level,
                              dilithium_poly *a_hat, size_t stride, const uint8_t *rho);

/* Algorithm 29. Out: tau coefficients are 1 or -1, and the rest 0. */
void pqota_dilithium_sample_in_ball(const pqota_backend *backend, const dilithium_level *level,
                                    dilithium_poly *c, const uint8_t *seed, size_t seed_length);

/* Reads T1_BYTES and gives -t1 * 2^d. Out: -q < coefficient <= 0. */
void pqota_dilithium_decode_t1(dilithium_poly *minus_t, const uint8_t *encoded);

/* Reads dilithium_z_bytes, and says whether every |z| < gamma1 - beta. */
PQOTA_MUST_CHECK bool pqota_dilithium_decode_z(const dilithium_level *level, dilithium_poly *z,
                                               const uint8_t *encoded);

/* Algorithm 21: whether these omega + k bytes are the one encoding of some hint. */
PQOTA_MUST_CHECK bool pqota_dilithium_hint_is_valid(const dilithium_level *level,
                                                    const uint8_t *hint);

/* Algorithm 40: one row of w1. The hint must be valid. In: 0 <= w < q. */
void pqota_dilithium_use_hint(const dilithium_level *level, uint8_t w1[DILITHIUM_N],
                              const dilithium_poly *w, const uint8_t *hint, size_t row);

/* Algorithm 28. Returns the length, at most MAX_W1_BYTES. */
size_t pqota_dilithium_encode_w1(const dilithium_level *level, uint8_t *restrict out,
                                 const uint8_t *restrict w1);

#endif
