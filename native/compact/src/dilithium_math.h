/* One row of Dilithium's w = A z - c t1 2^d, computed from the encoded key and signature. */
#ifndef PQOTA_COMPACT_DILITHIUM_MATH_H
#define PQOTA_COMPACT_DILITHIUM_MATH_H

#include <stddef.h>
#include <stdint.h>

#include "pqota_compact.h"

#define COEFFICIENTS 256
#define MODULUS 8380417
#define SEED_BYTES 32 /* rho */
#define T1_ROW_BYTES 320

/* FIPS 204, table 1. Dilithium differs in tr and in the challenge. */
typedef struct {
    uint8_t k;
    uint8_t l;
    uint8_t tau;
    uint8_t omega;
    uint8_t z_bits; /* 1 + log2(gamma1) */
    uint8_t beta;
    uint8_t w1_levels; /* (q - 1) / (2 gamma2) */
    uint8_t tr_bytes;
    uint8_t challenge_bytes;
} dilithium_shape;

static inline size_t z_column_bytes(const dilithium_shape *shape)
{
    return (size_t)shape->z_bits * COEFFICIENTS / 8;
}

/* Gives one polynomial of z, unchecked: each coefficient is in (-gamma1, gamma1]. */
void pqota_compact_dilithium_z(int32_t *z, const dilithium_shape *shape, const uint8_t *signature,
                               size_t column);

/* Gives coefficients in [0, q). The key and the signature must have their right lengths. */
void pqota_compact_dilithium_w(int32_t *w, const pqota_compact_request *request,
                               const dilithium_shape *shape, size_t row);

#endif
