/* Checks each algorithm on each back end and the compact profile, as a package from a file is. */

#include <stdlib.h>
#include <string.h>

#include "tool.h"

#define COMPACT_PROFILE ((const pqota_backend *)NULL) /* in a back end's place */
#define AT_RELEASE_LOW_BYTE 23

typedef struct {
    const uint8_t *data;
    size_t length;
    size_t piece_size;
} package_in_memory;

typedef struct {
    trusted_key keys[PQOTA_FAMILIES];
    size_t key_count;
    uint8_t *package;
    size_t length;
} loaded_case;

static size_t next_piece(void *self, const uint8_t **piece)
{
    package_in_memory *rest = self;
    const size_t length = rest->length < rest->piece_size ? rest->length : rest->piece_size;
    *piece = rest->data;
    rest->data += length;
    rest->length -= length;
    return length;
}

static pqota_status check(loaded_case *loaded, size_t length, size_t piece_size)
{
    package_in_memory source = {loaded->package, length, piece_size};
    return check_package(next_piece, &source, loaded->keys, loaded->key_count, false).status;
}

static bool notices_change_at(loaded_case *loaded, size_t offset)
{
    loaded->package[offset] ^= 1;
    const pqota_status status = check(loaded, loaded->length, SIZE_MAX);
    loaded->package[offset] ^= 1;
    return status == PQOTA_BAD_SIGNATURE;
}

/* Returns NULL, or the first thing that went wrong. */
static const char *exercise(loaded_case *loaded)
{
    if (check(loaded, loaded->length, SIZE_MAX) != PQOTA_OK) {
        return "rejected a valid package";
    }
    if (check(loaded, loaded->length, 1) != PQOTA_OK) {
        return "rejected a valid package that came byte by byte";
    }
    if (check(loaded, loaded->length - 1, SIZE_MAX) != PQOTA_MALFORMED) {
        return "missed a truncation";
    }
    if (!notices_change_at(loaded, AT_RELEASE_LOW_BYTE)) {
        return "missed an altered header";
    }
    if (!notices_change_at(loaded, loaded->length - 1)) {
        return "missed an altered image";
    }
    size_t at = PQOTA_HEADER_BYTES;
    for (size_t i = 0; i < loaded->key_count; i++) {
        const size_t length = (size_t)loaded->package[at] << 8 | loaded->package[at + 1];
        if (!notices_change_at(loaded, at + 2 + (length / 2))) {
            return "missed an altered signature";
        }
        at += 2 + length;
    }
    return NULL;
}

static const char *load_key(trusted_key *key, const char *text, const pqota_backend *backend)
{
    if (backend != COMPACT_PROFILE) {
        return key_parse(key, text, backend);
    }
    const char *problem = key_parse(key, text, pqota_backend_best());
    if (problem == NULL && is_post_quantum(key->algorithm) && !key_use_compact(key)) {
        return "refused a valid key";
    }
    return problem;
}

/* Prints one line. `uses_backend` is cleared for a case that libcrypto alone decides. */
static bool passes(const selftest_case *embedded, const pqota_backend *backend, bool *uses_backend)
{
    loaded_case loaded = {0};
    const char *problem = NULL;
    *uses_backend = false;
    for (size_t i = 0; i < PQOTA_FAMILIES && embedded->key_files[i] != NULL && !problem; i++) {
        trusted_key *key = &loaded.keys[loaded.key_count++];
        problem = load_key(key, embedded->key_files[i], backend);
        *uses_backend = *uses_backend || problem != NULL || is_post_quantum(key->algorithm);
    }
    loaded.package = decode_base64(embedded->package, strlen(embedded->package), &loaded.length);
    if (problem == NULL) {
        problem = loaded.package != NULL ? exercise(&loaded) : "the embedded package is damaged";
    }

    const char *name = backend == COMPACT_PROFILE ? "compact" : pqota_backend_name(backend);
    printf("%-22s %-10s %s%s\n", embedded->suite, *uses_backend ? name : "libcrypto",
           problem ? "FAILED: " : "ok", problem ? problem : "");
    for (size_t i = 0; i < loaded.key_count; i++) {
        key_free(&loaded.keys[i]);
    }
    free(loaded.package);
    return problem == NULL;
}

int selftest(void)
{
    size_t total = 0;
    size_t passed = 0;
    for (size_t i = 0; i < selftest_case_count; i++) {
        bool uses_backend = true;
        for (size_t j = 0; uses_backend && pqota_backend_at(j) != NULL; j++) {
            total++;
            passed += passes(&selftest_cases[i], pqota_backend_at(j), &uses_backend) ? 1 : 0;
        }
        if (uses_backend) {
            total++;
            passed += passes(&selftest_cases[i], COMPACT_PROFILE, &uses_backend) ? 1 : 0;
        }
    }
    printf("%zu of %zu passed\n", passed, total);
    return passed == total ? STATUS_FINE : STATUS_REJECTED;
}
