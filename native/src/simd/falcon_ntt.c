/*
 * portable/falcon_ntt.c, a vector at a time. simd.h explains the zips.
 * Into and out of every butterfly and kernel: 0 <= every coefficient < q.
 */

#include "vector.h"

#ifdef PQOTA_SIMD

/* `period` roots from `index` on, over and over. */
SIMD_INLINE vector16 roots(size_t index, size_t period)
{
    return (vector16)repeat(&pqota_falcon_roots[index], period * sizeof(uint16_t));
}

SIMD_INLINE void butterfly(vector16 *a, vector16 *b, vector16 root)
{
    const vector16 product = lift16(multiply16(*b, root));
    *b = lift16(*a - product);
    *a = lift16(*a + product - FALCON_Q);
}

SIMD_INLINE void inverse_butterfly(vector16 *a, vector16 *b, vector16 root)
{
    const vector16 difference = *b - *a;
    *a = lift16(*a + *b - FALCON_Q);
    *b = lift16(multiply16(difference, root));
}

SIMD_TARGET void pqota_simd_falcon_ntt(uint16_t *a, size_t n)
{
    vector16 *v = (vector16 *)a;
    const size_t vectors = n / LANES16;
    size_t next = 1;
    for (size_t half = vectors / 2; half > 1; half /= 2) {
        for (size_t start = 0; start < vectors; start += 2 * half) {
            const vector16 root = roots(next++, 1);
            /* Two at once, so that an in-order core has work while it waits for a product. */
            for (size_t i = start; i < start + half; i += 2) {
                vector16 x[] = {v[i], v[i + 1], v[i + half], v[i + half + 1]};
                butterfly(&x[0], &x[2], root);
                butterfly(&x[1], &x[3], root);
                v[i] = x[0];
                v[i + 1] = x[1];
                v[i + half] = x[2];
                v[i + half + 1] = x[3];
            }
        }
    }
#pragma GCC unroll 5
    for (size_t period = 1; period <= LANES16; period *= 2) {
        for (size_t i = 0; i < vectors; i += 2) {
            vector16 x[] = {v[i], v[i + 1]};
            butterfly(&x[0], &x[1], roots(next, period));
            next += period;
            zip16(&x[0], &x[1]);
            v[i] = x[0];
            v[i + 1] = x[1];
        }
    }
}

SIMD_TARGET void pqota_simd_falcon_multiply(uint16_t *a_hat, const uint16_t *b_hat, size_t n)
{
    vector16 *a = (vector16 *)a_hat;
    const vector16 *b = (const vector16 *)b_hat;
    for (size_t i = 0; i < n / LANES16; i++) {
        a[i] = lift16(multiply16(a[i], b[i]));
    }
}

SIMD_TARGET void pqota_simd_falcon_inverse_ntt(uint16_t *a_hat, size_t n)
{
    vector16 *v = (vector16 *)a_hat;
    const size_t vectors = n / LANES16;
    size_t next = n;
#pragma GCC unroll 5
    for (size_t period = LANES16; period > 0; period /= 2) {
        for (size_t i = 0; i < vectors; i += 2) {
            vector16 x[] = {v[i], v[i + 1]};
            unzip16(&x[0], &x[1]);
            next -= period;
            const vector16 root = roots(next, period);
            inverse_butterfly(&x[0], &x[1], period > 1 ? reverse16(root) : root);
            v[i] = x[0];
            v[i + 1] = x[1];
        }
    }
    for (size_t half = 2; half < vectors; half *= 2) {
        for (size_t start = 0; start < vectors; start += 2 * half) {
            const vector16 root = roots(--next, 1);
            for (size_t i = start; i < start + half; i += 2) {
                vector16 x[] = {v[i], v[i + 1], v[i + half], v[i + half + 1]};
                inverse_butterfly(&x[0], &x[2], root);
                inverse_butterfly(&x[1], &x[3], root);
                v[i] = x[0];
                v[i + 1] = x[1];
                v[i + half] = x[2];
                v[i + half + 1] = x[3];
            }
        }
    }
    const vector16 scale = (vector16){0} + falcon_inverse_scale(n);
    for (size_t i = 0; i < vectors; i++) {
        v[i] = lift16(multiply16(v[i], scale));
    }
}

#endif
