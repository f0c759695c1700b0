/* Arithmetic modulo 12289. Every step stays in 16 bits and in [0, q), so compilers vectorise it. */

#include "portable.h"

#define Q FALCON_Q

/* a - b mod q. In: -q <= a - b < q. */
static inline uint16_t subtract(uint16_t a, uint16_t b)
{
    const uint16_t difference = (uint16_t)(a - b);
    const uint16_t borrow = (uint16_t)(0U - (difference >> 15U));
    return (uint16_t)(difference + (borrow & Q));
}

static inline uint16_t add(uint16_t a, uint16_t b)
{
    return subtract((uint16_t)(a + b), Q);
}

static inline uint16_t high_half(uint16_t a, uint16_t b)
{
    return (uint16_t)(((uint32_t)a * b) >> 16);
}

/* a * b / R mod q. The low halves of a * b and multiple * q are equal, and cancel. */
static inline uint16_t multiply(uint16_t a, uint16_t b)
{
    const uint16_t multiple = (uint16_t)((uint32_t)a * (uint16_t)(b * FALCON_Q_INVERSE));
    return subtract(high_half(a, b), high_half(multiple, Q));
}

void pqota_portable_falcon_ntt(uint16_t *a, size_t n)
{
    size_t next = 1;
    for (size_t half = n / 2; half > 0; half /= 2) {
        for (size_t start = 0; start < n; start += 2 * half) {
            const uint16_t root = pqota_falcon_roots[next++];
            for (size_t i = start; i < start + half; i++) {
                const uint16_t product = multiply(a[i + half], root);
                a[i + half] = subtract(a[i], product);
                a[i] = add(a[i], product);
            }
        }
    }
}

void pqota_portable_falcon_multiply(uint16_t *a_hat, const uint16_t *b_hat, size_t n)
{
    for (size_t i = 0; i < n; i++) {
        a_hat[i] = multiply(a_hat[i], b_hat[i]);
    }
}

void pqota_portable_falcon_inverse_ntt(uint16_t *a_hat, size_t n)
{
    /* Within a layer, the inverse roots are the roots negated and in reverse order. */
    size_t next = n - 1;
    for (size_t half = 1; half < n; half *= 2) {
        for (size_t start = 0; start < n; start += 2 * half) {
            const uint16_t root = pqota_falcon_roots[next--];
            for (size_t i = start; i < start + half; i++) {
                const uint16_t difference = subtract(a_hat[i + half], a_hat[i]);
                a_hat[i] = add(a_hat[i], a_hat[i + half]);
                a_hat[i + half] = multiply(difference, root);
            }
        }
    }
    const uint16_t scale = falcon_inverse_scale(n);
    for (size_t i = 0; i < n; i++) {
        a_hat[i] = multiply(a_hat[i], scale);
    }
}
