/* Arithmetic in Z_q[Y] / (Y^n + 1). R = 2^16 is the Montgomery radix; no result carries it. */

#include "inner.h"

#define R_MOD_Q 4091U          /* 2^16 mod q */
#define R_SQUARED 10952U       /* 2^32 mod q */
#define MINUS_Q_INVERSE 12287U /* -1 / q mod 2^16 */

/* a * b / R mod q, for a < 4q and b < q. */
static inline uint16_t product(uint32_t a, uint32_t b)
{
    const uint32_t wide = a * b;
    return reduce_once((wide + (((wide * MINUS_Q_INVERSE) & 0xFFFFU) * Q)) >> 16);
}

/* base^exponent, with both base and result times R. The exponent is public. */
static uint16_t power(uint16_t base, size_t exponent)
{
    uint16_t result = R_MOD_Q;
    for (; exponent > 0; exponent >>= 1) {
        if (exponent & 1U) {
            result = product(result, base);
        }
        base = product(base, base);
    }
    return result;
}

/* R times the specification's 2n-th root of unity. */
static uint16_t gamma_of(size_t n)
{
    return product(n == 512 ? 10968 : 7, R_SQUARED);
}

/* odd[j] = root^(2j + 1). Each pass doubles the list, so no product waits for the one before. */
static void odd_powers(uint16_t *odd, uint16_t root, size_t count)
{
    odd[0] = root;
    for (size_t known = 1; known < count; known *= 2) {
        root = product(root, root);
        for (size_t j = 0; j < known; j++) {
            odd[known + j] = product(odd[j], root);
        }
    }
}

void newhope_ntt(uint16_t *x, size_t n)
{
    uint16_t twiddles[MAX_N / 2];
    for (size_t half = 1, groups = n / 2; half < n; half *= 2, groups /= 2) {
        odd_powers(twiddles, power(gamma_of(n), groups), half);
        for (size_t start = 0; start < n; start += 2 * half) {
            uint16_t *restrict low = &x[start];
            uint16_t *restrict high = &x[start + half];
            for (size_t j = 0; j < half; j++) {
                const uint32_t turned = product(high[j], twiddles[j]);
                high[j] = reduce_once(low[j] + Q - turned);
                low[j] = reduce_once(low[j] + turned);
            }
        }
    }
}

static void reverse_index_bits(uint16_t *x, size_t n)
{
    size_t reversed = 0;
    for (size_t i = 1; i < n; i++) {
        size_t bit = n / 2;
        for (; reversed & bit; bit /= 2) {
            reversed ^= bit;
        }
        reversed |= bit;
        if (i < reversed) {
            const uint16_t held = x[i];
            x[i] = x[reversed];
            x[reversed] = held;
        }
    }
}

void newhope_inverse_ntt(uint16_t *x, size_t n)
{
    uint16_t twiddles[MAX_N / 2];
    const uint16_t gamma_inverse = power(gamma_of(n), (2 * n) - 1);
    for (size_t half = n / 2, groups = 1; half > 0; half /= 2, groups *= 2) {
        odd_powers(twiddles, power(gamma_inverse, groups), half);
        for (size_t start = 0; start < n; start += 2 * half) {
            uint16_t *restrict low = &x[start];
            uint16_t *restrict high = &x[start + half];
            for (size_t j = 0; j < half; j++) {
                const uint32_t difference = low[j] + Q - high[j];
                low[j] = reduce_once((uint32_t)low[j] + high[j]);
                high[j] = product(difference, twiddles[j]);
            }
        }
    }
    const uint32_t scale = n == 512 ? 128 : 64; /* R / n */
    for (size_t i = 0; i < n; i++) {
        x[i] = product(x[i], scale);
    }
    reverse_index_bits(x, n);
}

void newhope_multiply(uint16_t *restrict x, const uint16_t *restrict y, size_t n)
{
    for (size_t i = 0; i < n; i++) {
        x[i] = product(product(x[i], y[i]), R_SQUARED);
    }
}

void newhope_add(uint16_t *restrict x, const uint16_t *restrict y, size_t n)
{
    for (size_t i = 0; i < n; i++) {
        x[i] = reduce_once((uint32_t)x[i] + y[i]);
    }
}

void newhope_subtract(uint16_t *restrict x, const uint16_t *restrict y, size_t n)
{
    for (size_t i = 0; i < n; i++) {
        x[i] = reduce_once(x[i] + Q - y[i]);
    }
}
