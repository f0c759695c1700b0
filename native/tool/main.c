/* pqota-verify: `pqota verify` for a board with nothing installed. */

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include <openssl/crypto.h>

#include "tool.h"

#define MAX_KEY_FILE_BYTES ((size_t)1024 * 1024)

typedef struct {
    const char *path;
    FILE *file;
    uint8_t buffer[64 * 1024];
} package_file;

static size_t next_piece(void *self, const uint8_t **piece)
{
    package_file *package = self;
    *piece = package->buffer;
    return read_input(package->file, package->path, package->buffer, sizeof package->buffer);
}

static void load_key(trusted_key *key, const char *path)
{
    FILE *file = open_input(path);
    uint8_t *data = allocate(MAX_KEY_FILE_BYTES + 1, 1);
    const size_t length = read_input(file, path, data, MAX_KEY_FILE_BYTES + 1);
    (void)fclose(file);
    if (length > MAX_KEY_FILE_BYTES) {
        fail(STATUS_BAD_INPUT, path, "too large to be a key");
    }
    const char *problem = key_parse_file(key, data, length, pqota_backend_best());
    free(data);
    if (problem != NULL) {
        fail(STATUS_BAD_INPUT, path, problem);
    }
}

/* The header means something only now, so its claims are judged after the signatures. */
static int judge(const arguments *given, const verdict *result, const trusted_key *keys)
{
    if (result->status != PQOTA_OK) {
        return report_rejection(given, rejection_code(result->status), result->problem);
    }

    const pqota_header *header = &result->header;
    const char *own = given->hardware_id;
    char detail[64 + (2 * PQOTA_MAX_TEXT_BYTES)];
    if (own != NULL && !pqota_is_hardware_id(own, strlen(own))) {
        fail(STATUS_BAD_INPUT, "--hardware-id", "needs 1 to 64 bytes of printable text");
    }
    if (own != NULL && strcmp(own, header->hardware_id) != 0) {
        (void)snprintf(detail, sizeof detail, "the image is for '%s', not '%s'",
                       header->hardware_id, own);
        return report_rejection(given, "wrong-hardware", detail);
    }
    if (header->release < given->installed_release) {
        (void)snprintf(detail, sizeof detail,
                       "release %" PRIu64 " is older than the installed release %" PRIu64,
                       header->release, given->installed_release);
        return report_rejection(given, "release-rollback", detail);
    }
    return report_acceptance(given, result, keys);
}

static int verify(int count, char **words)
{
    arguments given;
    parse_arguments(&given, count, words);
    package_file package = {.path = given.package, .file = open_input(given.package)};
    trusted_key *keys = allocate(given.key_count, sizeof *keys);
    for (size_t i = 0; i < given.key_count; i++) {
        load_key(&keys[i], given.keys[i]);
    }

    const verdict result = check_package(next_piece, &package, keys, given.key_count, given.json);
    const int status = judge(&given, &result, keys);

    for (size_t i = 0; i < given.key_count; i++) {
        key_free(&keys[i]);
    }
    free(keys);
    free((void *)given.keys);
    (void)fclose(package.file);
    return status;
}

/* A package may be named like a command, but it comes with a key. */
static int run(int count, char **words)
{
    bool is_bench = count >= 2 && strcmp(words[1], "bench") == 0;
    for (int i = 2; i < count; i++) {
        is_bench = is_bench && strncmp(words[i], "--key", strlen("--key")) != 0;
    }
    if (is_bench) {
        return bench(&words[2]);
    }
    return count == 2 && strcmp(words[1], "selftest") == 0 ? selftest() : verify(count, words);
}

int main(int count, char **words)
{
    /* The board's openssl.cnf was written for another OpenSSL, and could load its modules. */
    require(OPENSSL_init_crypto(OPENSSL_INIT_NO_LOAD_CONFIG, NULL) == 1);

    const int status = run(count, words);
    if (fflush(stdout) != 0 || ferror(stdout)) {
        fail(STATUS_CANNOT_RUN, "standard output", strerror(errno));
    }
    return status;
}
