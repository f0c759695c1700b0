/*
 * Holds every back end that this CPU runs to the portable kernels, bit for bit, at the ends of
 * their ranges and between them. Prints the name of each back end that passes.
 */

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../src/kernels.h"
#include "pqota.h"

#define TRIALS 200
#define SAME(a, b) check(memcmp(&(a), &(b), sizeof(a)) == 0, __LINE__)

static const pqota_backend *const portable = &pqota_backend_portable;

static void check(bool holds, int line)
{
    if (!holds) {
        printf("differs from the portable kernel at line %d\n", line);
        exit(EXIT_FAILURE);
    }
}

/* Marsaglia's xorshift, with shifts 13, 7 and 17. */
static uint64_t next_random(void)
{
    static uint64_t state = 1;
    state ^= state << 13;
    state ^= state >> 7;
    state ^= state << 17;
    return state;
}

/* All at one bound; then in runs of 2^j at each bound; then either bound, or anything between. */
static int32_t coefficient(size_t trial, size_t i, int32_t lowest, int32_t highest)
{
    if (trial < 22) {
        return ((i >> (trial / 2)) + trial) % 2 == 0 ? highest : lowest;
    }
    if (trial % 2 == 0) {
        return next_random() % 2 == 0 ? highest : lowest;
    }
    return lowest + (int32_t)(next_random() % (uint32_t)(highest - lowest + 1));
}

static void fill(dilithium_poly *a, size_t trial, int32_t bound)
{
    for (size_t i = 0; i < DILITHIUM_N; i++) {
        a->at[i] = coefficient(trial, i, 1 - bound, bound - 1);
    }
}

static void compare_keccak(const pqota_backend *backend)
{
    uint64_t expected[4][25];
    uint64_t single[4][25];
    uint64_t batch[4][25];
    for (size_t j = 0; j < 4; j++) {
        for (size_t i = 0; i < 25; i++) {
            expected[j][i] = single[j][i] = batch[j][i] = next_random();
        }
        portable->keccak(expected[j]);
        backend->keccak(single[j]);
    }
    SAME(single, expected);
    if (backend->keccak_x4 != NULL) {
        backend->keccak_x4((uint64_t *const[]){batch[0], batch[1], batch[2], batch[3]});
        SAME(batch, expected);
    }
}

static void compare_dilithium(const pqota_backend *backend, size_t trial)
{
    dilithium_poly ours;
    fill(&ours, trial, DILITHIUM_Q);
    dilithium_poly expected = ours;
    dilithium_ntt(backend, &ours);
    dilithium_ntt(portable, &expected);
    SAME(ours, expected);

    fill(&ours, trial, DILITHIUM_Q);
    expected = ours;
    backend->dilithium_inverse_ntt(&ours);
    portable->dilithium_inverse_ntt(&expected);
    SAME(ours, expected);

    dilithium_poly a[DILITHIUM_MAX_TERMS];
    dilithium_poly b[DILITHIUM_MAX_TERMS];
    for (size_t terms = 1; terms <= DILITHIUM_MAX_TERMS; terms++) {
        fill(&a[terms - 1], trial, DILITHIUM_Q);
        fill(&b[terms - 1], trial / 3, 9 * DILITHIUM_Q);
        backend->dilithium_dot(&ours, a, b, terms);
        portable->dilithium_dot(&expected, a, b, terms);
        SAME(ours, expected);
    }
}

static void compare_falcon(const pqota_backend *backend, size_t trial, size_t n)
{
    /* Filled past n, to show a kernel that writes there. */
    struct {
        uint16_t forward[FALCON_MAX_N], product[FALCON_MAX_N], inverse[FALCON_MAX_N];
    } results[2];
    uint16_t factor[FALCON_MAX_N];
    for (size_t i = 0; i < FALCON_MAX_N; i++) {
        const uint16_t value = (uint16_t)coefficient(trial, i, 0, FALCON_Q - 1);
        results[0].forward[i] = results[0].product[i] = results[0].inverse[i] = value;
        factor[i] = (uint16_t)coefficient(trial / 3, i, 0, FALCON_Q - 1);
    }
    results[1] = results[0];
    for (size_t j = 0; j < 2; j++) {
        const pqota_backend *each = j == 0 ? backend : portable;
        each->falcon_ntt(results[j].forward, n);
        each->falcon_multiply(results[j].product, factor, n);
        each->falcon_inverse_ntt(results[j].inverse, n);
    }
    SAME(results[0].forward, results[1].forward);
    SAME(results[0].product, results[1].product);
    SAME(results[0].inverse, results[1].inverse);
}

int main(void)
{
    for (size_t i = 0; pqota_backend_at(i) != NULL; i++) {
        const pqota_backend *backend = pqota_backend_at(i);
        for (size_t trial = 0; trial < TRIALS; trial++) {
            compare_keccak(backend);
            compare_dilithium(backend, trial);
            compare_falcon(backend, trial, 512);
            compare_falcon(backend, trial, 1024);
        }
        printf("%s\n", pqota_backend_name(backend));
    }
    return EXIT_SUCCESS;
}
