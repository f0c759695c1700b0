/* What pqota adds to liboqs 0.13. Both functions are called through ctypes. */

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <oqs/common.h>
#include <oqs/sig.h>

/* NOLINTBEGIN(misc-use-internal-linkage): exported */

/* liboqs-python 0.16 binds this at import. */
OQS_API bool OQS_SIG_supports_ctx_str(const char *name);

/*
 * Verifies Dilithium with liboqs's portable code, on any CPU. Its AVX2 code omits the bound on z
 * and misreads a hint on r0 = 0, so it cannot judge signatures at those edges.
 */
OQS_API bool pqota_oqs_portable_dilithium_accepts(const char *name, const uint8_t *signature,
                                                  size_t signature_length, const uint8_t *message,
                                                  size_t message_length, const uint8_t *key);

/* NOLINTEND(misc-use-internal-linkage) */

bool OQS_SIG_supports_ctx_str(const char *name)
{
    OQS_SIG *scheme = OQS_SIG_new(name);
    if (scheme == NULL) {
        return false;
    }
    const bool supported = scheme->sig_with_ctx_support;
    OQS_SIG_free(scheme);
    return supported;
}

typedef int verifier(const uint8_t *signature, size_t signature_length, const uint8_t *message,
                     size_t message_length, const uint8_t *key);
extern verifier pqcrystals_dilithium2_ref_verify;
extern verifier pqcrystals_dilithium3_ref_verify;
extern verifier pqcrystals_dilithium5_ref_verify;

bool pqota_oqs_portable_dilithium_accepts(const char *name, const uint8_t *signature,
                                          size_t signature_length, const uint8_t *message,
                                          size_t message_length, const uint8_t *key)
{
    verifier *verify = NULL;
    if (strcmp(name, OQS_SIG_alg_dilithium_2) == 0) {
        verify = pqcrystals_dilithium2_ref_verify;
    } else if (strcmp(name, OQS_SIG_alg_dilithium_3) == 0) {
        verify = pqcrystals_dilithium3_ref_verify;
    } else if (strcmp(name, OQS_SIG_alg_dilithium_5) == 0) {
        verify = pqcrystals_dilithium5_ref_verify;
    }
    return verify != NULL && verify(signature, signature_length, message, message_length, key) == 0;
}
