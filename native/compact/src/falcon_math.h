/* Falcon's ring: polynomials of n coefficients in [0, q), modulo x^n + 1. */
#ifndef PQOTA_COMPACT_FALCON_MATH_H
#define PQOTA_COMPACT_FALCON_MATH_H

#include <stddef.h>
#include <stdint.h>

#define MODULUS 12289U

/* Replaces a with a * b, and spoils b. */
void pqota_compact_falcon_multiply(uint16_t *a, uint16_t *b, size_t n);

#endif
