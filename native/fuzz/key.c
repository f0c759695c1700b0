/*
 * Public key files, through pqota-verify's parser and on into pqota_key_prepare. Every back end
 * must come to the same answer and the same prepared key.
 *
 * Input: a byte that picks a PEM label, then the bytes to armour with it; or 0, then a whole file.
 */

#include "../tool/tool.h"
#include "fuzz.h"

static const char *const labels[] = {NULL, "PQOTA PUBLIC KEY", "PUBLIC KEY", "RSA PUBLIC KEY"};

static char *append(char *end, const char *text)
{
    while (*text != '\0') {
        *end++ = *text++;
    }
    return end;
}

static char *file_from(input rest)
{
    const char *label = labels[take_number(&rest, 1) % COUNT(labels)];
    char *file = allocate(label == NULL ? rest.length + 1 : (2 * rest.length) + 100, 1);
    if (label == NULL) {
        for (size_t i = 0; i < rest.length; i++) {
            file[i] = (char)rest.data[i];
        }
        return file;
    }
    char *end = append(append(append(file, "-----BEGIN "), label), "-----\n");
    end += EVP_EncodeBlock((uint8_t *)end, rest.data, (int)rest.length);
    append(append(append(end, "\n-----END "), label), "-----\n");
    return file;
}

static void compare_prepared(const trusted_key *first, const trusted_key *other)
{
    const char *name = first->algorithm->name;
    const size_t size = pqota_storage_size(pqota_algorithm_find(name, strlen(name)));
    MUST(memcmp(first->storage, other->storage, size) == 0);
    MUST(memcmp(first->pq.key.digest, other->pq.key.digest, sizeof first->pq.key.digest) == 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *file = file_from((input){data, size});
    trusted_key first;
    const char *problem = key_parse(&first, file, pqota_backend_best());
    MUST(problem != NULL || first.algorithm != NULL);

    for (size_t i = 1; first.storage != NULL && pqota_backend_at(i) != NULL; i++) {
        trusted_key other;
        MUST(key_parse(&other, file, pqota_backend_at(i)) == problem);
        if (problem == NULL) {
            compare_prepared(&first, &other);
        }
        key_free(&other);
    }
    key_free(&first);
    free(file);
    return 0;
}
