/*
 * The kernels of the AVX2 and NEON back ends. A target has at most one of the two, so their NTTs
 * are written once, over the operations in that back end's vector.h. They give the same bits as
 * the portable kernels, and so keep the ranges in kernels.h.
 */
#ifndef PQOTA_SIMD_H
#define PQOTA_SIMD_H

#include "../portable/portable.h"

#if defined(PQOTA_AVX2) || defined(PQOTA_NEON)
#define PQOTA_SIMD

#ifdef PQOTA_AVX2
/* Per function, not per file, so that no build can leak these instructions into other code. */
#define SIMD_TARGET __attribute__((target("avx2,bmi,bmi2")))
void pqota_avx2_keccak(uint64_t lanes[25]);
void pqota_avx2_keccak_x4(uint64_t *const states[4]);
#else
#define SIMD_TARGET
void pqota_neon_keccak(uint64_t lanes[25]);
#endif

#define SIMD_INLINE static SIMD_TARGET ALWAYS_INLINE

typedef uint32_t unaligned32 __attribute__((aligned(1), may_alias));
typedef uint64_t unaligned64 __attribute__((aligned(1), may_alias));

void pqota_simd_dilithium_ntt(dilithium_poly *a);
void pqota_simd_dilithium_dot(dilithium_poly *sum_hat, const dilithium_poly *a_hat,
                              const dilithium_poly *b_hat, size_t terms);
void pqota_simd_dilithium_inverse_ntt(dilithium_poly *a_hat);

void pqota_simd_falcon_ntt(uint16_t *a, size_t n);
void pqota_simd_falcon_multiply(uint16_t *a_hat, const uint16_t *b_hat, size_t n);
void pqota_simd_falcon_inverse_ntt(uint16_t *a_hat, size_t n);

#endif
#endif
