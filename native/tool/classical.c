/* RSA-PSS, ECDSA and Ed25519 from libcrypto, as signers of a package. */

#include <openssl/rsa.h>

#include "tool.h"

static bool begin(void *self, pqota_digest digest, const uint8_t *signature, size_t length)
{
    classical_signer *classical = self;
    const algorithm_kind kind = classical->algorithm->kind;
    const bool whole_image = digest == PQOTA_DIGEST_NONE;
    if (kind == ED25519 && whole_image) {
        return false;
    }

    classical->signature = signature;
    classical->signature_length = length;
    classical->message_length = 0;
    EVP_MD_CTX_free(classical->context);
    classical->context = EVP_MD_CTX_new();
    require(classical->context != NULL);

    /* La Manna et al. hash the image with SHA-256 at every size of RSA and ECDSA key. */
    const pqota_digest hash = whole_image ? PQOTA_DIGEST_SHA256 : classical->algorithm->hash;
    const EVP_MD *function = kind == ED25519 ? NULL : digest_function(hash);
    EVP_PKEY_CTX *options = NULL;
    require(EVP_DigestVerifyInit(classical->context, &options, function, NULL, classical->key) ==
            1);
    if (kind == RSA_PSS) {
        require(EVP_PKEY_CTX_set_rsa_padding(options, RSA_PKCS1_PSS_PADDING) > 0 &&
                EVP_PKEY_CTX_set_rsa_mgf1_md(options, function) > 0 &&
                EVP_PKEY_CTX_set_rsa_pss_saltlen(options, RSA_PSS_SALTLEN_AUTO) > 0);
    }
    return true;
}

static void update(void *self, const uint8_t *data, size_t length)
{
    classical_signer *classical = self;
    if (classical->algorithm->kind != ED25519) {
        require(EVP_DigestVerifyUpdate(classical->context, data, length) == 1);
        return;
    }
    require(length <= sizeof classical->message - classical->message_length);
    for (size_t i = 0; i < length; i++) {
        classical->message[classical->message_length++] = data[i];
    }
}

static pqota_status finish(void *self)
{
    const classical_signer *classical = self;
    const uint8_t *signature = classical->signature;
    const size_t length = classical->signature_length;
    const int result = classical->algorithm->kind == ED25519
                           ? EVP_DigestVerify(classical->context, signature, length,
                                              classical->message, classical->message_length)
                           : EVP_DigestVerifyFinal(classical->context, signature, length);
    return result == 1 ? PQOTA_OK : PQOTA_BAD_SIGNATURE;
}

pqota_signer signer_from_classical(classical_signer *classical)
{
    return (pqota_signer){.family = PQOTA_CLASSICAL,
                          .self = classical,
                          .begin = begin,
                          .update = update,
                          .finish = finish};
}
