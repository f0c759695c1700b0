/*
 * Whole verifications. Every back end must give liboqs's verdict, wherever the message is split.
 *
 * Input: a byte for the algorithm and one for the split; two-byte lengths of the key, the message
 * and the signature; then those three. Spare bytes at the end let the signature grow.
 */

#include <oqs/sig.h>

#include "fuzz.h"

#define FRAMING_BYTES 8

static const struct {
    const pqota_algorithm *ours;
    const char *reference;
} algorithms[] = {
    {&pqota_falcon_512, OQS_SIG_alg_falcon_512},  {&pqota_falcon_1024, OQS_SIG_alg_falcon_1024},
    {&pqota_dilithium2, OQS_SIG_alg_dilithium_2}, {&pqota_dilithium3, OQS_SIG_alg_dilithium_3},
    {&pqota_dilithium5, OQS_SIG_alg_dilithium_5}, {&pqota_ml_dsa_44, OQS_SIG_alg_ml_dsa_44},
    {&pqota_ml_dsa_65, OQS_SIG_alg_ml_dsa_65},    {&pqota_ml_dsa_87, OQS_SIG_alg_ml_dsa_87},
};

typedef struct {
    size_t split;
    buffer key, message, signature;
} fields;

/* Its two AVX2 faults (docs/native.md) need a signature made for them, which mutation cannot do. */
static bool liboqs_accepts(const char *name, const fields *in)
{
    OQS_SIG *scheme = OQS_SIG_new(name);
    MUST(scheme != NULL);
    const bool accepted =
        in->key.length == scheme->length_public_key &&
        OQS_SIG_verify(scheme, in->message.data, in->message.length, in->signature.data,
                       in->signature.length, in->key.data) == OQS_SUCCESS;
    OQS_SIG_free(scheme);
    return accepted;
}

static pqota_status judge(const pqota_algorithm *algorithm, const pqota_backend *backend,
                          const fields *in)
{
    const size_t size = pqota_storage_size(algorithm);
    void *storage = malloc(size);
    pqota_key key;
    const pqota_status prepared =
        pqota_key_prepare(&key, algorithm, backend, in->key.data, in->key.length, storage, size);

    pqota_stream stream;
    pqota_begin(&stream, &key, in->signature.data, in->signature.length);
    if (in->split < in->message.length) {
        pqota_update(&stream, in->message.data, in->split);
        pqota_update(&stream, &in->message.data[in->split], in->message.length - in->split);
    } else {
        pqota_update(&stream, in->message.data, in->message.length);
    }
    const pqota_status verdict = pqota_finish(&stream);
    free(storage);

    if (prepared != PQOTA_OK) {
        MUST(prepared == PQOTA_BAD_KEY && verdict == PQOTA_MISUSE);
        return prepared;
    }
    MUST(verdict == PQOTA_OK || verdict == PQOTA_BAD_SIGNATURE);
    return verdict;
}

/* Among thousands of bytes, the few that frame them would hardly ever be picked. */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity, unsigned seed)
{
    if (seed % 4 == 0 && size > FRAMING_BYTES) {
        LLVMFuzzerMutate(data, FRAMING_BYTES, FRAMING_BYTES);
        return size;
    }
    return LLVMFuzzerMutate(data, size, capacity);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    input rest = {data, size};
    const size_t chosen = take_number(&rest, 1) % (sizeof algorithms / sizeof algorithms[0]);
    fields in = {.split = take_number(&rest, 1)};
    const size_t key_length = take_number(&rest, 2);
    const size_t message_length = take_number(&rest, 2);
    const size_t signature_length = take_number(&rest, 2);
    in.key = take_bytes(&rest, key_length);
    in.message = take_bytes(&rest, message_length);
    in.signature = take_bytes(&rest, signature_length);

    const pqota_status verdict = judge(algorithms[chosen].ours, pqota_backend_best(), &in);
    MUST((verdict == PQOTA_OK) == liboqs_accepts(algorithms[chosen].reference, &in));
    for (size_t i = 1; pqota_backend_at(i) != NULL; i++) {
        MUST(judge(algorithms[chosen].ours, pqota_backend_at(i), &in) == verdict);
    }
    free(in.key.data);
    free(in.message.data);
    free(in.signature.data);
    return 0;
}
