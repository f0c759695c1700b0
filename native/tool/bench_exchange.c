/* Key establishment: NewHope, and libcrypto's X25519 and P-256 in the same three steps. */

#include <string.h>

#include <openssl/core_names.h>
#include <openssl/rand.h>

#include "bench.h"
#include "newhope.h"
#include "stack_probe.h"

#define BATCH 8
#define STEPS 3

typedef struct {
    const char *name;
    const newhope_variant *variant; /* or else: */
    const char *key_type;
    const char *group;

    uint8_t secret_key[NEWHOPE_MAX_SECRET_BYTES];
    EVP_PKEY *private_key;
    uint8_t public_key[NEWHOPE_MAX_PUBLIC_BYTES];
    size_t public_length;
    uint8_t reply[NEWHOPE_MAX_CIPHERTEXT_BYTES];
    size_t reply_length;
    uint8_t sent[NEWHOPE_SHARED_BYTES];
    uint8_t received[NEWHOPE_SHARED_BYTES];
} exchange;

typedef void (*step)(exchange *state);

static void newhope_offer(exchange *state)
{
    uint8_t seed[NEWHOPE_KEYPAIR_SEED_BYTES];
    require(RAND_bytes(seed, sizeof seed) == 1);
    newhope_keypair(state->variant, state->public_key, state->secret_key, seed);
    state->public_length = state->variant->public_bytes;
}

static void newhope_answer(exchange *state)
{
    uint8_t seed[NEWHOPE_SEED_BYTES];
    require(RAND_bytes(seed, sizeof seed) == 1);
    newhope_encapsulate(state->variant, state->reply, state->sent, state->public_key, seed);
    state->reply_length = state->variant->ciphertext_bytes;
}

static void newhope_conclude(exchange *state)
{
    newhope_decapsulate(state->variant, state->received, state->reply, state->secret_key);
}

static EVP_PKEY *generate(const exchange *state, uint8_t *point, size_t *length)
{
    EVP_PKEY *key = EVP_PKEY_Q_keygen(NULL, NULL, state->key_type, state->group);
    require(key != NULL &&
            EVP_PKEY_get_octet_string_param(key, OSSL_PKEY_PARAM_ENCODED_PUBLIC_KEY, point,
                                            NEWHOPE_MAX_PUBLIC_BYTES, length) == 1);
    return key;
}

/* Frees `own`. Decoding the point has checked that it is on the curve. */
static void agree(uint8_t *shared, EVP_PKEY *own, const uint8_t *point, size_t point_length)
{
    EVP_PKEY *peer = EVP_PKEY_new();
    EVP_PKEY_CTX *context = EVP_PKEY_CTX_new(own, NULL);
    size_t length = NEWHOPE_SHARED_BYTES;
    require(peer != NULL && context != NULL && EVP_PKEY_copy_parameters(peer, own) == 1 &&
            EVP_PKEY_set1_encoded_public_key(peer, point, point_length) == 1 &&
            EVP_PKEY_derive_init(context) == 1 &&
            EVP_PKEY_derive_set_peer_ex(context, peer, 0) == 1 &&
            EVP_PKEY_derive(context, shared, &length) == 1);
    EVP_PKEY_CTX_free(context);
    EVP_PKEY_free(peer);
    EVP_PKEY_free(own);
}

static void ecdh_offer(exchange *state)
{
    state->private_key = generate(state, state->public_key, &state->public_length);
}

static void ecdh_answer(exchange *state)
{
    EVP_PKEY *own = generate(state, state->reply, &state->reply_length);
    agree(state->sent, own, state->public_key, state->public_length);
}

static void ecdh_conclude(exchange *state)
{
    agree(state->received, state->private_key, state->reply, state->reply_length);
}

static size_t deepest_stack(exchange *state, const volatile step steps[STEPS])
{
    size_t deepest = 0;
    for (size_t i = 0; i < STEPS; i++) {
        const uintptr_t painted = stack_paint();
        steps[i](state); /* volatile, so that it is not inlined above the paint */
        const size_t used = stack_used_since(painted);
        deepest = used > deepest ? used : deepest;
    }
    return deepest;
}

static void measure(bench_record *record, exchange *state, const step steps[STEPS])
{
    static const char *const step_names[STEPS] = {"keypair", "encapsulate", "decapsulate"};
    const bench_case where = {"exchange", state->name, "kem"};
    double spent[STEPS] = {0};
    (void)deepest_stack(state, steps); /* the first use loads the algorithm */
    for (size_t round = 0; round < BATCH; round++) {
        for (size_t i = 0; i < STEPS; i++) {
            const double start = now_us();
            steps[i](state);
            spent[i] += (now_us() - start) / BATCH;
        }
        if (memcmp(state->sent, state->received, sizeof state->sent) != 0) {
            fail(STATUS_REJECTED, state->name, "the two sides disagree");
        }
    }
    for (size_t i = 0; i < STEPS; i++) {
        record_time(record, where, step_names[i], spent[i]);
    }
    record_time(record, where, "total", spent[0] + spent[1] + spent[2]);
    record_size(record, where, "public-key", state->public_length);
    record_size(record, where, "reply", state->reply_length);
    record_size(record, where, "stack", deepest_stack(state, steps));
}

void bench_every_exchange(bench_record *record)
{
    static const step newhope[STEPS] = {newhope_offer, newhope_answer, newhope_conclude};
    static const step ecdh[STEPS] = {ecdh_offer, ecdh_answer, ecdh_conclude};
    for (size_t i = 0; i < NEWHOPE_VARIANTS; i++) {
        const newhope_variant *variant = &newhope_variants[i];
        measure(record, &(exchange){.name = variant->name, .variant = variant}, newhope);
    }
    measure(record, &(exchange){.name = "x25519", .key_type = "X25519"}, ecdh);
    measure(record, &(exchange){.name = "p-256", .key_type = "EC", .group = "P-256"}, ecdh);
}
