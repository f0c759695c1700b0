/* The promises in pqota_package.h that pqota-verify never puts to the test. */

#include <stdio.h>
#include <stdlib.h>

#include "pqota_package.h"

#define CHECK(condition) check((condition), #condition "\n")

static void check(bool holds, const char *condition)
{
    if (!holds) {
        (void)fputs(condition, stderr);
        exit(EXIT_FAILURE);
    }
}

/* clang-format off */
static const uint8_t bytes[] = {
    'P', 'Q', 'O', 'T', 'A', 'P', 'K', 'G', 0, 1, /* format 1 */
    [10] = 1, [23] = 5, [31] = 2, [32] = 'h',     /* classical, release 5, 2 bytes, for "h" */
    [PQOTA_HEADER_BYTES] = 0, 1, 's', 'i', 'i',   /* the signature, then the image */
};
/* clang-format on */

/* The signer gives whichever status `self` points to. */
static bool signer_begin(void *self, pqota_digest digest, const uint8_t *signature, size_t length)
{
    (void)self;
    return digest == PQOTA_DIGEST_NONE && length == 1 && signature[0] == 's';
}

static void signer_update(void *self, const uint8_t *data, size_t length)
{
    (void)self, (void)data, (void)length;
}

static pqota_status signer_finish(void *self)
{
    return *(const pqota_status *)self;
}

/* The hasher counts the image's bytes. */
static void hasher_begin(void *self, pqota_digest digest)
{
    (void)digest;
    *(size_t *)self = 0;
}

static void hasher_update(void *self, const uint8_t *data, size_t length)
{
    CHECK(data[0] == 'i');
    *(size_t *)self += length;
}

int main(void)
{
    static pqota_package package;
    pqota_header header;
    pqota_status answer = PQOTA_OK;
    size_t seen = 0;
    pqota_signer signer = {PQOTA_CLASSICAL, &answer, signer_begin, signer_update, signer_finish};
    const pqota_hasher hasher = {&seen, hasher_begin, hasher_update, NULL};

    /* A zeroed package accepts nothing. */
    CHECK(!pqota_package_update(&package, bytes, sizeof bytes));
    CHECK(pqota_package_finish(&package, &header) == PQOTA_MISUSE);

    /* The verdict is given once, and the hasher sees the image even in digest mode none. */
    pqota_package_begin(&package, &signer, 1, &hasher);
    CHECK(pqota_package_update(&package, NULL, 0));
    CHECK(pqota_package_update(&package, bytes, sizeof bytes));
    CHECK(pqota_package_finish(&package, &header) == PQOTA_OK);
    CHECK(header.release == 5 && seen == 2 && pqota_package_problem(&package) == NULL);
    CHECK(pqota_package_finish(&package, &header) == PQOTA_MISUSE);

    /* Only PQOTA_OK from a signer counts, and a rejected package gives no header. */
    answer = PQOTA_MISUSE;
    pqota_package_begin(&package, &signer, 1, &hasher);
    CHECK(pqota_package_update(&package, bytes, sizeof bytes));
    CHECK(pqota_package_finish(&package, &header) == PQOTA_BAD_SIGNATURE);
    CHECK(header.release == 0 && pqota_package_problem(&package) != NULL);

    /* Trusting no key accepts nothing. */
    pqota_package_begin(&package, NULL, 0, &hasher);
    CHECK(pqota_package_update(&package, bytes, sizeof bytes));
    CHECK(pqota_package_finish(&package, &header) == PQOTA_UNSUPPORTED_ALGORITHM);

    /* NOLINTNEXTLINE(clang-analyzer-optin.core.EnumCastOutOfRange) */
    signer.family = (pqota_family)PQOTA_FAMILIES;
    pqota_package_begin(&package, &signer, 1, &hasher);
    CHECK(!pqota_package_update(&package, bytes, sizeof bytes));
    CHECK(pqota_package_finish(&package, &header) == PQOTA_MISUSE);
    return EXIT_SUCCESS;
}
