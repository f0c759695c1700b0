/* portable/dilithium_ntt.c, a vector at a time. simd.h explains the zips. */

#include "vector.h"

#ifdef PQOTA_SIMD

#define VECTORS (DILITHIUM_N / LANES32)

/* `period` roots from `index` on, over and over. */
SIMD_INLINE vector32 roots(size_t index, size_t period)
{
    return (vector32)repeat(&pqota_dilithium_roots[index], period * sizeof(int32_t));
}

/* Adds less than q to the bound on both. */
SIMD_INLINE void butterfly(vector32 *a, vector32 *b, vector32 root)
{
    const vector32 product = multiply32(*b, root);
    *b = *a - product;
    *a += product;
}

/* Doubles the bound on a, and leaves |b| < q. */
SIMD_INLINE void inverse_butterfly(vector32 *a, vector32 *b, vector32 root)
{
    const vector32 difference = *b - *a;
    *a += *b;
    *b = multiply32(difference, root);
}

/* In: |a| < q. Out: |a_hat| < 9q. */
SIMD_TARGET void pqota_simd_dilithium_ntt(dilithium_poly *a)
{
    vector32 *v = (vector32 *)a->at;
    size_t next = 1;
#pragma GCC unroll 5
    for (size_t half = VECTORS / 2; half > 1; half /= 2) {
        for (size_t start = 0; start < VECTORS; start += 2 * half) {
            const vector32 root = roots(next++, 1);
            /* Two at once, so that an in-order core has work while it waits for a product. */
            for (size_t i = start; i < start + half; i += 2) {
                vector32 x[] = {v[i], v[i + 1], v[i + half], v[i + half + 1]};
                butterfly(&x[0], &x[2], root);
                butterfly(&x[1], &x[3], root);
                v[i] = x[0];
                v[i + 1] = x[1];
                v[i + half] = x[2];
                v[i + half + 1] = x[3];
            }
        }
    }
#pragma GCC unroll 4
    for (size_t period = 1; period <= LANES32; period *= 2) {
        for (size_t i = 0; i < VECTORS; i += 2) {
            vector32 x[] = {v[i], v[i + 1]};
            butterfly(&x[0], &x[1], roots(next, period));
            next += period;
            zip32(&x[0], &x[1]);
            v[i] = x[0];
            v[i + 1] = x[1];
        }
    }
}

/* In: |a_hat| < q, |b_hat| < 9q. Out: |sum_hat| < q. */
SIMD_TARGET void pqota_simd_dilithium_dot(dilithium_poly *sum_hat, const dilithium_poly *a_hat,
                                          const dilithium_poly *b_hat, size_t terms)
{
    vector32 *out = (vector32 *)sum_hat->at;
    for (size_t i = 0; i < VECTORS; i += 2) {
        wide32 first = {0};
        wide32 second = {0};
        for (size_t j = 0; j < terms; j++) {
            const vector32 *a = (const vector32 *)a_hat[j].at;
            const vector32 *b = (const vector32 *)b_hat[j].at;
            first = multiply_add32(first, a[i], b[i]);
            second = multiply_add32(second, a[i + 1], b[i + 1]);
        }
        out[i] = reduce32(first);
        out[i + 1] = reduce32(second);
    }
}

/* In: |a_hat| < q. Before the final scaling: |a| < 256q. Out: 0 <= a < q. */
SIMD_TARGET void pqota_simd_dilithium_inverse_ntt(dilithium_poly *a_hat)
{
    vector32 *v = (vector32 *)a_hat->at;
    size_t next = DILITHIUM_N;
#pragma GCC unroll 4
    for (size_t period = LANES32; period > 0; period /= 2) {
        for (size_t i = 0; i < VECTORS; i += 2) {
            vector32 x[] = {v[i], v[i + 1]};
            unzip32(&x[0], &x[1]);
            next -= period;
            const vector32 root = roots(next, period);
            inverse_butterfly(&x[0], &x[1], period > 1 ? reverse32(root) : root);
            v[i] = x[0];
            v[i + 1] = x[1];
        }
    }
#pragma GCC unroll 5
    for (size_t half = 2; half < VECTORS; half *= 2) {
        for (size_t start = 0; start < VECTORS; start += 2 * half) {
            const vector32 root = roots(--next, 1);
            for (size_t i = start; i < start + half; i += 2) {
                vector32 x[] = {v[i], v[i + 1], v[i + half], v[i + half + 1]};
                inverse_butterfly(&x[0], &x[2], root);
                inverse_butterfly(&x[1], &x[3], root);
                v[i] = x[0];
                v[i + 1] = x[1];
                v[i + half] = x[2];
                v[i + half + 1] = x[3];
            }
        }
    }
    const vector32 scale = (vector32){0} + DILITHIUM_INVERSE_SCALE;
    for (size_t i = 0; i < VECTORS; i++) {
        v[i] = lift32(multiply32(v[i], scale));
    }
}

#endif
