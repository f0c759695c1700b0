/* The portable kernels, whose contracts are in kernels.h. Another back end may borrow any. */
#ifndef PQOTA_PORTABLE_H
#define PQOTA_PORTABLE_H

#include <stddef.h>
#include <stdint.h>

#include "../kernels.h"

extern const int32_t pqota_dilithium_roots[DILITHIUM_N];
extern const uint16_t pqota_falcon_roots[FALCON_MAX_N];

void pqota_portable_keccak(uint64_t lanes[25]);

void pqota_portable_dilithium_ntt(dilithium_poly *a);
void pqota_portable_dilithium_dot(dilithium_poly *sum_hat, const dilithium_poly *a_hat,
                                  const dilithium_poly *b_hat, size_t terms);
void pqota_portable_dilithium_inverse_ntt(dilithium_poly *a_hat);

void pqota_portable_falcon_ntt(uint16_t *a, size_t n);
void pqota_portable_falcon_multiply(uint16_t *a_hat, const uint16_t *b_hat, size_t n);
void pqota_portable_falcon_inverse_ntt(uint16_t *a_hat, size_t n);

#endif
