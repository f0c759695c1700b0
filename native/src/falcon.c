/*
 * Falcon verification. Section and algorithm numbers are those of the round-3 specification, v1.2.
 * Where it leaves a choice of encodings, this accepts exactly what liboqs 0.13 does.
 */

#include "algorithm.h"
#include "kernels.h"
#include "pqota.h"
#include "shake.h"

#define NONCE_BYTES 40
#define PREFIX_BYTES (1 + NONCE_BYTES) /* the header byte and the nonce precede s2 */
#define KEY_BITS 14                    /* ceil(log2(q)) */
#define SIGNATURE_HEADER 0x30          /* 0cc1nnnn; cc = 01 is "compressed", nnnn is log2(n) */
#define MAX_MAGNITUDE 2047             /* of a coefficient of s2: liboqs signs and reads no more */

typedef struct {
    unsigned log_n;
    uint32_t max_norm;   /* floor(beta^2), table 3.3 */
    size_t padded_bytes; /* sbytelen, table 3.3 */
} falcon_parameters;

/* Reads bits from the most significant down, as all of Falcon's encodings do. */
typedef struct {
    const uint8_t *next;
    const uint8_t *end;
    uint32_t window; /* its low `count` bits are unread */
    unsigned count;
} bit_reader;

static inline bool read_bits(bit_reader *reader, unsigned width, uint32_t *value)
{
    while (reader->count < width) {
        if (reader->next == reader->end) {
            return false;
        }
        reader->window = reader->window << 8 | *reader->next++;
        reader->count += 8;
    }
    reader->count -= width;
    *value = (reader->window >> reader->count) & ((1U << width) - 1);
    return true;
}

static bool rest_is_zero(bit_reader *reader)
{
    uint32_t bits = reader->window & ((1U << reader->count) - 1);
    while (reader->next != reader->end) {
        bits |= *reader->next++;
    }
    return bits == 0;
}

/* Section 3.11.4. The storage receives h_hat. */
static pqota_status prepare(pqota_key *key, const uint8_t *encoded, void *storage)
{
    const falcon_parameters *p = key->algorithm->parameters;
    const size_t n = (size_t)1 << p->log_n;
    if (encoded[0] != p->log_n) {
        return PQOTA_BAD_KEY;
    }

    uint16_t *h = storage;
    bit_reader reader = {.next = encoded + 1, .end = encoded + key->algorithm->key_bytes};
    for (size_t i = 0; i < n; i++) {
        uint32_t value = 0;
        if (!read_bits(&reader, KEY_BITS, &value) || value >= FALCON_Q) {
            return PQOTA_BAD_KEY;
        }
        h[i] = (uint16_t)value;
    }
    falcon_ntt(key->backend, h, n);
    return PQOTA_OK;
}

/* A sign bit, the low seven bits of the magnitude, then the rest of it in unary. */
static inline bool read_coefficient(bit_reader *reader, int32_t *coefficient)
{
    uint32_t bits = 0;
    if (!read_bits(reader, 9, &bits)) {
        return false;
    }
    const bool negative = (bits >> 8) != 0;
    int32_t magnitude = (int32_t)((bits >> 1) & 0x7F);
    while ((bits & 1) == 0) {
        magnitude += 128;
        if (magnitude > MAX_MAGNITUDE || !read_bits(reader, 1, &bits)) {
            return false;
        }
    }
    *coefficient = negative ? -magnitude : magnitude;
    /* Minus zero would be a second encoding of the same signature. */
    return !negative || magnitude != 0;
}

/* Section 3.11.3 and algorithm 18. Gives s2 modulo q, and adds its squared norm to `norm`. */
static bool decode_signature(const falcon_parameters *p, const uint8_t *signature, size_t length,
                             uint16_t *s2, uint64_t *norm)
{
    if (length <= PREFIX_BYTES || signature[0] != SIGNATURE_HEADER + p->log_n) {
        return false;
    }
    const size_t n = (size_t)1 << p->log_n;
    bit_reader reader = {.next = signature + PREFIX_BYTES, .end = signature + length};
    for (size_t i = 0; i < n; i++) {
        int32_t value = 0;
        if (!read_coefficient(&reader, &value)) {
            return false;
        }
        *norm += (uint32_t)(value * value);
        s2[i] = (uint16_t)(value < 0 ? value + FALCON_Q : value);
    }
    /* A signature ends in s2's last byte, or is zero-padded to the one fixed length. */
    return (reader.next == reader.end || length == p->padded_bytes) && rest_is_zero(&reader);
}

/* The squared norm of s1 = c - s2 * h. Algorithm 3 yields c in order, so it is never stored. */
static uint64_t norm_of_s1(pqota_shake *hash, const uint16_t *s2_h, size_t n)
{
    const uint32_t limit = 5 * FALCON_Q; /* q * floor(2^16 / q) */
    uint64_t norm = 0;
    size_t i = 0;
    while (i < n) {
        uint8_t block[SHAKE256_RATE];
        pqota_shake_squeeze(hash, block, sizeof block);
        for (size_t j = 0; j < sizeof block && i < n; j += 2) {
            const uint32_t c = (uint32_t)block[j] << 8 | block[j + 1];
            if (c < limit) {
                /* Adding (q - 1) / 2 before reducing, and removing it after, centres s1 on 0. */
                const uint32_t shifted = (c + FALCON_Q + (FALCON_Q / 2) - s2_h[i++]) % FALCON_Q;
                const int32_t s1 = (int32_t)shifted - (FALCON_Q / 2);
                norm += (uint32_t)(s1 * s1);
            }
        }
    }
    return norm;
}

static void begin(pqota_stream *stream)
{
    /* A shorter signature has no nonce to hash, and `finish` rejects it. */
    if (stream->signature_length > PREFIX_BYTES) {
        pqota_shake_absorb(&stream->hash, stream->signature + 1, NONCE_BYTES);
    }
}

/* Algorithm 16. */
static pqota_status finish(pqota_stream *stream)
{
    const pqota_key *key = stream->key;
    const falcon_parameters *p = key->algorithm->parameters;
    const size_t n = (size_t)1 << p->log_n;
    pqota_status verdict = PQOTA_BAD_SIGNATURE;

    uint16_t s2[FALCON_MAX_N];
    uint64_t norm = 0;
    if (!decode_signature(p, stream->signature, stream->signature_length, s2, &norm)) {
        return verdict;
    }
    falcon_multiply(key->backend, s2, key->storage, n);
    norm += norm_of_s1(&stream->hash, s2, n);
    if (norm <= p->max_norm) {
        verdict = PQOTA_OK;
    }
    return verdict;
}

static const pqota_scheme falcon = {.prepare = prepare, .begin = begin, .finish = finish};

const pqota_algorithm pqota_falcon_512 = {
    .name = "falcon-512",
    .scheme = &falcon,
    .parameters = &(const falcon_parameters){.log_n = 9, .max_norm = 34034726, .padded_bytes = 666},
    .key_bytes = 1 + (512 * KEY_BITS / 8),
    .storage_bytes = PQOTA_STORAGE_FALCON_512,
};

const pqota_algorithm pqota_falcon_1024 = {
    .name = "falcon-1024",
    .scheme = &falcon,
    .parameters =
        &(const falcon_parameters){.log_n = 10, .max_norm = 70265242, .padded_bytes = 1280},
    .key_bytes = 1 + (1024 * KEY_BITS / 8),
    .storage_bytes = PQOTA_STORAGE_FALCON_1024,
};
