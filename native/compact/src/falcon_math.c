/* q is small enough for a product and a sum to fit 32 bits, so each result is reduced just once. */

#include "falcon_math.h"

#include "compiler.h"
#include "portable/portable.h"

#define Q MODULUS
#define R_INVERSE 2304U /* 1 / 2^16 mod q */

/* The shared table is in Montgomery form. */
static ALWAYS_INLINE uint32_t root_at(size_t index)
{
    return pqota_falcon_roots[index] * R_INVERSE % Q;
}

static NEVER_INLINE void ntt(uint16_t *a, size_t n)
{
    size_t next = 1;
    for (size_t half = n / 2; half > 0; half /= 2) {
        for (uint16_t *group = a; group < a + n; group += 2 * half) {
            const uint32_t root = root_at(next++);
            for (uint16_t *at = group; at < group + half; at++) {
                const uint32_t product = at[half] * root;
                at[half] = (uint16_t)((at[0] + (Q * Q) - product) % Q);
                at[0] = (uint16_t)((at[0] + product) % Q);
            }
        }
    }
}

/* Leaves a factor n. Within a layer, the inverse roots are the roots negated and reversed. */
static NEVER_INLINE void inverse_ntt(uint16_t *a_hat, size_t n)
{
    size_t next = n - 1;
    for (size_t half = 1; half < n; half *= 2) {
        for (uint16_t *group = a_hat; group < a_hat + n; group += 2 * half) {
            const uint32_t root = root_at(next--);
            for (uint16_t *at = group; at < group + half; at++) {
                const uint32_t difference = at[half] + Q - at[0];
                at[0] = (uint16_t)(((uint32_t)at[0] + at[half]) % Q);
                at[half] = (uint16_t)(difference * root % Q);
            }
        }
    }
}

void pqota_compact_falcon_multiply(uint16_t *a, uint16_t *b, size_t n)
{
    const uint32_t n_inverse = Q - ((Q - 1) / (uint32_t)n); /* since n divides q - 1 */
    ntt(a, n);
    ntt(b, n);
    for (size_t i = 0; i < n; i++) {
        a[i] = (uint16_t)((uint32_t)a[i] * b[i] % Q * n_inverse % Q);
    }
    inverse_ntt(a, n);
}
