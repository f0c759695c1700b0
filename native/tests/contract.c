/* Checks what pqota.h promises about misuse, and the kernels at the ends of their ranges. */

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#include "../src/kernels.h"
#include "pqota.h"

#define CHECK(condition) check(condition, #condition)

static void check(bool holds, const char *condition)
{
    if (!holds) {
        (void)fputs(condition, stderr);
        abort();
    }
}

/* h = 0: well formed, though nothing verifies under it. */
static const uint8_t falcon_key[897] = {9};

static pqota_status verify_nothing(const pqota_key *key)
{
    pqota_stream stream;
    pqota_begin(&stream, key, NULL, 0);
    pqota_update(&stream, falcon_key, sizeof falcon_key);
    return pqota_finish(&stream);
}

static pqota_status prepare(pqota_key *key, size_t length, void *storage, size_t size)
{
    return pqota_key_prepare(key, &pqota_falcon_512, pqota_backend_best(), falcon_key, length,
                             storage, size);
}

static void failed_preparation_leaves_no_key(void)
{
    _Alignas(PQOTA_STORAGE_ALIGNMENT) uint8_t storage[PQOTA_STORAGE_FALCON_512 + 1];
    const size_t size = PQOTA_STORAGE_FALCON_512;
    const size_t length = sizeof falcon_key;
    const uint8_t mu[PQOTA_MU_BYTES] = {0};
    pqota_key key;

    CHECK(prepare(&key, length, storage, size) == PQOTA_OK);
    CHECK(verify_nothing(&key) == PQOTA_BAD_SIGNATURE);
    CHECK(prepare(&key, length - 1, storage, size) == PQOTA_BAD_KEY);
    CHECK(verify_nothing(&key) == PQOTA_MISUSE);
    CHECK(pqota_verify_mu(&key, NULL, 0, mu) == PQOTA_MISUSE);

    CHECK(prepare(&key, length, storage, size - 1) == PQOTA_MISUSE);
    CHECK(prepare(&key, length, storage + 1, size) == PQOTA_MISUSE);
    CHECK(prepare(&key, length, NULL, size) == PQOTA_MISUSE);
    CHECK(pqota_key_prepare(&key, NULL, pqota_backend_best(), falcon_key, length, storage, size) ==
          PQOTA_MISUSE);
    CHECK(pqota_key_prepare(&key, &pqota_falcon_512, NULL, falcon_key, length, storage, size) ==
          PQOTA_MISUSE);
}

static void closed_stream_gives_no_verdict(void)
{
    _Alignas(PQOTA_STORAGE_ALIGNMENT) uint8_t storage[PQOTA_STORAGE_FALCON_512];
    pqota_key key;
    CHECK(prepare(&key, sizeof falcon_key, storage, sizeof storage) == PQOTA_OK);

    pqota_stream stream = {0};
    pqota_update(&stream, falcon_key, sizeof falcon_key);
    CHECK(pqota_finish(&stream) == PQOTA_MISUSE);

    pqota_begin(&stream, &key, NULL, 0);
    CHECK(pqota_finish(&stream) == PQOTA_BAD_SIGNATURE);
    CHECK(pqota_finish(&stream) == PQOTA_MISUSE);
}

/* The product with 1 is the identity. Inputs at the bounds make any overflow trap. */
static void dilithium_kernels_hold_at(const pqota_backend *backend, int32_t extreme)
{
    dilithium_poly a[DILITHIUM_MAX_TERMS];
    dilithium_poly b[DILITHIUM_MAX_TERMS];
    for (size_t j = 0; j < DILITHIUM_MAX_TERMS; j++) {
        for (size_t i = 0; i < DILITHIUM_N; i++) {
            a[j].at[i] = DILITHIUM_Q - 1;
            b[j].at[i] = (9 * extreme) + (extreme > 0 ? 8 : -8); /* +-(9q - 1) */
        }
    }
    /* A constant in the NTT domain is that constant polynomial: here 8 * (-1) * (-+1). */
    dilithium_poly sum;
    dilithium_dot(backend, &sum, a, b, DILITHIUM_MAX_TERMS);
    CHECK(sum.at[0] == (extreme > 0 ? 8 : DILITHIUM_Q - 8));

    for (size_t i = 0; i < DILITHIUM_N; i++) {
        a[0].at[i] = 1;
        b[0].at[i] = extreme;
        sum.at[i] = extreme;
    }
    backend->dilithium_inverse_ntt(&sum);
    dilithium_check(&sum, 1, -1, DILITHIUM_Q);

    dilithium_ntt(backend, b);
    dilithium_dot(backend, &sum, a, b, 1);
    for (size_t i = 0; i < DILITHIUM_N; i++) {
        CHECK(sum.at[i] == (extreme + DILITHIUM_Q) % DILITHIUM_Q);
    }
}

/* (-1 - x - ... - x^(n-1))^2 has coefficient (i + 1) - (n - 1 - i) at x^i. */
static void falcon_kernels_hold_at(const pqota_backend *backend, size_t n)
{
    uint16_t a[FALCON_MAX_N];
    uint16_t b[FALCON_MAX_N];
    for (size_t i = 0; i < n; i++) {
        a[i] = FALCON_Q - 1;
        b[i] = FALCON_Q - 1;
    }
    falcon_ntt(backend, b, n);
    falcon_multiply(backend, a, b, n);
    for (size_t i = 0; i < n; i++) {
        CHECK(a[i] == (FALCON_Q + (2 * i) + 2 - n) % FALCON_Q);
    }
}

int main(void)
{
    failed_preparation_leaves_no_key();
    closed_stream_gives_no_verdict();
    for (size_t i = 0; pqota_backend_at(i) != NULL; i++) {
        dilithium_kernels_hold_at(pqota_backend_at(i), DILITHIUM_Q - 1);
        dilithium_kernels_hold_at(pqota_backend_at(i), 1 - DILITHIUM_Q);
        falcon_kernels_hold_at(pqota_backend_at(i), 512);
        falcon_kernels_hold_at(pqota_backend_at(i), 1024);
    }
    return EXIT_SUCCESS;
}
