/* The yardstick: the fast profile's portable back end, from a cold key. */

#include "pqota.h"

/* The same layout as in compact_main.c. */
typedef struct {
    const pqota_algorithm *algorithm;
    const uint8_t *key;
    size_t key_length;
    const uint8_t *signature;
    size_t signature_length;
    const uint8_t *context;
    size_t context_length;
    const uint8_t *message;
    size_t message_length;
    size_t first_part;
} job;

volatile pqota_status verdict;

static _Alignas(PQOTA_STORAGE_ALIGNMENT) uint8_t storage[PQOTA_STORAGE_ML_DSA_87];

void run(const job *in)
{
    pqota_key key;
    verdict = pqota_key_prepare(&key, in->algorithm, pqota_backend_best(), in->key, in->key_length,
                                storage, sizeof storage);
    pqota_stream stream;
    pqota_begin_with_context(&stream, &key, in->signature, in->signature_length, in->context,
                             in->context_length);
    pqota_update(&stream, in->message, in->message_length);
    verdict = pqota_finish(&stream);
}

/* These two move words where they can, as a C library does: bytes would flatter the comparison. */

typedef uint32_t __attribute__((may_alias, aligned(1))) word;

void *memset(void *to, int value, size_t length)
{
    uint8_t *next = to;
    for (; length >= sizeof(word); length -= sizeof(word), next += sizeof(word)) {
        *(word *)next = (uint8_t)value * 0x01010101U;
    }
    while (length-- > 0) {
        *next++ = (uint8_t)value;
    }
    return to;
}

void *memcpy(void *to, const void *from, size_t length)
{
    uint8_t *next = to;
    const uint8_t *source = from;
    for (; length >= sizeof(word); length -= sizeof(word)) {
        *(word *)next = *(const word *)source;
        next += sizeof(word);
        source += sizeof(word);
    }
    while (length-- > 0) {
        *next++ = *source++;
    }
    return to;
}
