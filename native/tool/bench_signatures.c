/* The cases that verify: packages by the same path as one from a file, and 64-byte messages. */

#include <stdlib.h>
#include <string.h>

#include <openssl/hmac.h>

#include "bench.h"

#define MESSAGE_BATCH 16

/* Every image repeats this, so one buffer serves throughout, as it does in reading a file. */
static const uint8_t *content(void)
{
    static uint8_t piece[PIECE_BYTES];
    if (piece[1] == 0) {
        for (size_t i = 0; i < sizeof piece; i++) {
            piece[i] = (uint8_t)i;
        }
    }
    return piece;
}

static void expect(bool is_right, const char *algorithm_name)
{
    if (!is_right) {
        fail(STATUS_REJECTED, algorithm_name, "a built-in case went wrong; run selftest");
    }
}

typedef struct {
    bench_case where;
    trusted_key key;
    uint8_t *preamble;
    size_t preamble_length;
    pqota_header header;
} loaded_package;

typedef struct {
    const loaded_package *package;
    size_t pieces;
    uint64_t left;
    double image_began;
    double image_ended;
} package_reader;

static size_t take_piece(uint64_t *left)
{
    const size_t length = *left < PIECE_BYTES ? (size_t)*left : PIECE_BYTES;
    *left -= length;
    return length;
}

static size_t next_piece(void *self, const uint8_t **piece)
{
    package_reader *reader = self;
    if (reader->pieces++ == 0) {
        *piece = reader->package->preamble;
        return reader->package->preamble_length;
    }
    if (reader->pieces == 2) {
        reader->image_began = now_us();
    }
    if (reader->left == 0) {
        reader->image_ended = now_us();
    }
    *piece = content();
    return take_piece(&reader->left);
}

static verdict check(loaded_package *package, bool want_sha256, double *hashing_us)
{
    package_reader reader = {.package = package, .left = package->header.image_size};
    const verdict result = check_package(next_piece, &reader, &package->key, 1, want_sha256);
    expect(result.status == PQOTA_OK, package->where.algorithm);
    *hashing_us = reader.image_ended - reader.image_began;
    return result;
}

/* `digest` has room for EVP_MAX_MD_SIZE bytes. */
static void hash_image(const EVP_MD *function, uint64_t size, uint8_t *digest)
{
    EVP_MD_CTX *context = EVP_MD_CTX_new();
    require(context != NULL && EVP_DigestInit_ex(context, function, NULL) == 1);
    while (size > 0) {
        require(EVP_DigestUpdate(context, content(), take_piece(&size)) == 1);
    }
    require((EVP_MD_is_a(function, "SHAKE256")
                 ? EVP_DigestFinalXOF(context, digest, EVP_MAX_MD_SIZE)
                 : EVP_DigestFinal_ex(context, digest, NULL)) == 1);
    EVP_MD_CTX_free(context);
}

static void time_experiment(bench_record *record, loaded_package *package)
{
    double hashing = 0;
    const double start = now_us();
    if (is_post_quantum(package->key.algorithm)) {
        /* The key starts cold, as it does in the code that the paper timed. */
        expect(key_prepare(&package->key, pqota_backend_best()), package->where.algorithm);
    }
    (void)check(package, false, &hashing);
    const double total = now_us() - start;
    record_time(record, package->where, "total", total);
    record_time(record, package->where, "hashing", hashing);
    record_time(record, package->where, "signature", total - hashing);
}

static void time_against_bare_hash(bench_record *record, loaded_package *package)
{
    const pqota_digest mode = package->header.digest;
    const EVP_MD *function = mode == PQOTA_DIGEST_NONE ? EVP_shake256() : digest_function(mode);
    uint8_t digest[EVP_MAX_MD_SIZE];
    double hashing = 0;
    const double start = now_us();
    (void)check(package, false, &hashing);
    const double checked = now_us();
    hash_image(function, package->header.image_size, digest);
    const double hashed = now_us();
    record_time(record, package->where, "check", checked - start);
    record_time(record, package->where, "hash", hashed - checked);
}

static void prove(uint8_t proof[SHA256_BYTES], const uint8_t image_sha256[SHA256_BYTES])
{
    static const uint8_t device_key[32] = {0};
    require(HMAC(EVP_sha256(), device_key, sizeof device_key, image_sha256, SHA256_BYTES, proof,
                 NULL) != NULL);
}

/* The cryptography of vehicle_client/ecu/slots.py. */
static void time_install_and_boot(bench_record *record, loaded_package *package)
{
    uint8_t stored[SHA256_BYTES];
    uint8_t found[SHA256_BYTES];
    uint8_t digest[EVP_MAX_MD_SIZE];
    double hashing = 0;
    /* An ECU has used its keys before a package comes. */
    prove(stored, check(package, true, &hashing).image_sha256);

    const double start = now_us();
    prove(stored, check(package, true, &hashing).image_sha256);
    const double installed = now_us();
    hash_image(EVP_sha256(), package->header.image_size, digest);
    prove(found, digest);
    expect(CRYPTO_memcmp(stored, found, sizeof stored) == 0, package->where.algorithm);
    const double booted = now_us();
    record_time(record, package->where, "install", installed - start);
    record_time(record, package->where, "boot", booted - installed);
}

void bench_every_package(bench_record *record)
{
    for (size_t i = 0; i < bench_package_count; i++) {
        const bench_package *built_in = &bench_packages[i];
        const char *text = built_in->preamble;
        loaded_package package = {
            .where = {built_in->section, built_in->key->algorithm, built_in->name}};
        package.preamble = decode_base64(text, strlen(text), &package.preamble_length);
        expect(package.preamble != NULL &&
                   pqota_header_parse(&package.header, package.preamble) == PQOTA_OK &&
                   key_parse(&package.key, built_in->key->key_file, pqota_backend_best()) == NULL,
               package.where.algorithm);

        if (strcmp(built_in->section, "experiments") == 0) {
            time_experiment(record, &package);
        } else if (strcmp(built_in->section, "packages") == 0) {
            time_against_bare_hash(record, &package);
        } else {
            time_install_and_boot(record, &package);
        }
        key_free(&package.key);
        free(package.preamble);
    }
}

typedef enum { PREPARED, COLD, COMPACT } key_state;

static void time_message(bench_record *record, const bench_key *built_in, const char *name,
                         const pqota_backend *backend, key_state state)
{
    const bench_case where = {"peers", built_in->algorithm, name};
    size_t length = 0;
    uint8_t *signature = decode_base64(built_in->signature, strlen(built_in->signature), &length);
    trusted_key key;
    expect(key_parse(&key, built_in->key_file, backend) == NULL, where.algorithm);
    expect(state != COMPACT || key_use_compact(&key), where.algorithm);
    const pqota_signer signer = signer_of(&key);

    const double start = now_us();
    for (size_t i = 0; i < MESSAGE_BATCH; i++) {
        expect(state != COLD || key_prepare(&key, backend), where.algorithm);
        expect(signer.begin(signer.self, PQOTA_DIGEST_SHA512, signature, length), where.algorithm);
        signer.update(signer.self, content(), MESSAGE_BYTES);
        expect(signer.finish(signer.self) == PQOTA_OK, where.algorithm);
    }
    record_time(record, where, "time", (now_us() - start) / MESSAGE_BATCH);
    key_free(&key);
    free(signature);
}

void bench_every_message(bench_record *record)
{
    const pqota_backend *portable = pqota_backend_best();
    for (size_t i = 1; pqota_backend_at(i) != NULL; i++) {
        portable = pqota_backend_at(i); /* the slowest comes last */
    }
    for (size_t i = 0; i < bench_key_count; i++) {
        if (bench_keys[i].signature != NULL) {
            time_message(record, &bench_keys[i], "prepared", pqota_backend_best(), PREPARED);
            time_message(record, &bench_keys[i], "cold", pqota_backend_best(), COLD);
            time_message(record, &bench_keys[i], "portable", portable, PREPARED);
            time_message(record, &bench_keys[i], "compact", portable, COMPACT);
        }
    }
}
