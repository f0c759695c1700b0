/*
 * For tests: runs exchanges with no more from the system than read and write.
 *
 * A request is a variant's index, then d, z and r. The reply is the public key, the secret key, the
 * ciphertext, and three shared secrets: the sender's, the receiver's, and the receiver's once bit 0
 * of the ciphertext has flipped. Under NEWHOPE_MEMCHECK, Valgrind sees every secret as undefined.
 */

#include <unistd.h>

#include "inner.h"

#ifdef NEWHOPE_MEMCHECK
#define CLASSIFY(bytes, length) ((void)VALGRIND_MAKE_MEM_UNDEFINED(bytes, length))
#else
#define CLASSIFY(bytes, length) ((void)0)
#endif

static bool reply(const uint8_t *bytes, size_t length)
{
    DECLASSIFY(bytes, length);
    return write(STDOUT_FILENO, bytes, length) == (ssize_t)length;
}

static bool exchange(const newhope_variant *variant, const uint8_t *seeds)
{
    uint8_t public_key[NEWHOPE_MAX_PUBLIC_BYTES];
    uint8_t secret_key[NEWHOPE_MAX_SECRET_BYTES];
    uint8_t ciphertext[NEWHOPE_MAX_CIPHERTEXT_BYTES];
    uint8_t shared[3][NEWHOPE_SHARED_BYTES];

    CLASSIFY(seeds, 3 * SEED);
    newhope_keypair(variant, public_key, secret_key, seeds);
    DECLASSIFY(public_key, variant->public_bytes);
    newhope_encapsulate(variant, ciphertext, shared[0], public_key, &seeds[2 * SEED]);
    DECLASSIFY(ciphertext, variant->ciphertext_bytes);
    newhope_decapsulate(variant, shared[1], ciphertext, secret_key);
    ciphertext[0] ^= 1;
    newhope_decapsulate(variant, shared[2], ciphertext, secret_key);
    ciphertext[0] ^= 1;

    return reply(public_key, variant->public_bytes) && reply(secret_key, variant->secret_bytes) &&
           reply(ciphertext, variant->ciphertext_bytes) &&
           reply((const uint8_t *)shared, sizeof shared);
}

int main(void)
{
    uint8_t request[1 + (3 * SEED)];
    while (read(STDIN_FILENO, request, sizeof request) == (ssize_t)sizeof request) {
        if (request[0] >= NEWHOPE_VARIANTS ||
            !exchange(&newhope_variants[request[0]], &request[1])) {
            return 1;
        }
    }
    return 0;
}
