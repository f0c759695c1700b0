/* The public-key encryption scheme, and the two KEMs that are built on it. */

#include "inner.h"

#define PUBLIC_BYTES(n) (PACKED_BYTES(n) + SEED)
#define ENCRYPTED_BYTES(n) (PACKED_BYTES(n) + COMPRESSED_BYTES(n))
/* A CCA secret key is the CPA one, the public key, its hash, then z. */
#define CCA_SECRET_BYTES(n) (PACKED_BYTES(n) + PUBLIC_BYTES(n) + (2 * SEED))

#define CPA(n) n, false, PUBLIC_BYTES(n), PACKED_BYTES(n), ENCRYPTED_BYTES(n)
#define CCA(n) n, true, PUBLIC_BYTES(n), CCA_SECRET_BYTES(n), ENCRYPTED_BYTES(n) + SEED

const newhope_variant newhope_variants[NEWHOPE_VARIANTS] = {
    {"newhope-512-cpa", CPA(512)},
    {"newhope-512-cca", CCA(512)},
    {"newhope-1024-cpa", CPA(1024)},
    {"newhope-1024-cca", CCA(1024)},
};

/* The first byte of a hash's input, which keeps its uses apart. */
enum { DOMAIN_KEYPAIR = 1, DOMAIN_CPA_MESSAGE = 2, DOMAIN_CCA_MESSAGE = 4, DOMAIN_CCA_COINS = 8 };

static void copy(uint8_t *out, const uint8_t *in, size_t length)
{
    for (size_t i = 0; i < length; i++) {
        out[i] = in[i];
    }
}

static void hash(uint8_t out[SEED], const uint8_t *in, size_t length)
{
    newhope_shake256(out, SEED, (span){in, length}, (span){NULL, 0});
}

static void derive(uint8_t *out, size_t length, uint8_t domain, span input)
{
    newhope_shake256(out, length, (span){&domain, 1}, input);
}

typedef struct {
    uint16_t secret[MAX_N];
    uint16_t sum[MAX_N];
    uint16_t term[MAX_N];
} vectors;

/* Draws a secret s and an error e from `sigma`, and packs a * s + e. Leaves s in `work`. */
static void mask_secret(uint8_t *out, vectors *work, size_t n, const uint8_t rho[SEED],
                        const uint8_t sigma[SEED])
{
    newhope_noise(work->secret, n, sigma, 0);
    newhope_ntt(work->secret, n);
    newhope_uniform(work->sum, n, rho);
    newhope_multiply(work->sum, work->secret, n);
    newhope_noise(work->term, n, sigma, 1);
    newhope_ntt(work->term, n);
    newhope_add(work->sum, work->term, n);
    newhope_pack(out, work->sum, n);
}

static void encrypt(uint8_t *ciphertext, size_t n, const uint8_t *public_key,
                    const uint8_t message[SEED], const uint8_t coins[SEED])
{
    vectors work;
    mask_secret(ciphertext, &work, n, &public_key[PACKED_BYTES(n)], coins);
    newhope_unpack(work.sum, public_key, n);
    newhope_multiply(work.sum, work.secret, n);
    newhope_inverse_ntt(work.sum, n);
    newhope_noise(work.term, n, coins, 2);
    newhope_add(work.sum, work.term, n);
    newhope_encode(work.term, message, n);
    newhope_add(work.sum, work.term, n);
    newhope_compress(&ciphertext[PACKED_BYTES(n)], work.sum, n);
    newhope_wipe(&work, sizeof work);
}

static void decrypt(uint8_t message[SEED], size_t n, const uint8_t *secret_key,
                    const uint8_t *ciphertext)
{
    uint16_t sum[MAX_N];
    uint16_t term[MAX_N];
    newhope_unpack(sum, secret_key, n);
    newhope_unpack(term, ciphertext, n);
    newhope_multiply(sum, term, n);
    newhope_inverse_ntt(sum, n);
    newhope_decompress(term, &ciphertext[PACKED_BYTES(n)], n);
    newhope_subtract(sum, term, n);
    newhope_decode(message, sum, n);
    newhope_wipe(sum, sizeof sum);
}

void newhope_keypair(const newhope_variant *variant, uint8_t *public_key, uint8_t *secret_key,
                     const uint8_t seed[NEWHOPE_KEYPAIR_SEED_BYTES])
{
    const size_t n = variant->n;
    uint8_t rho_and_sigma[2 * SEED];
    vectors work;
    derive(rho_and_sigma, sizeof rho_and_sigma, DOMAIN_KEYPAIR, (span){seed, SEED});
    DECLASSIFY(rho_and_sigma, SEED);
    mask_secret(public_key, &work, n, rho_and_sigma, &rho_and_sigma[SEED]);
    copy(&public_key[PACKED_BYTES(n)], rho_and_sigma, SEED);
    newhope_pack(secret_key, work.secret, n);
    if (variant->cca) {
        uint8_t *rest = &secret_key[PACKED_BYTES(n)];
        copy(rest, public_key, PUBLIC_BYTES(n));
        hash(&rest[PUBLIC_BYTES(n)], public_key, PUBLIC_BYTES(n));
        copy(&rest[PUBLIC_BYTES(n) + SEED], &seed[SEED], SEED);
    }
    newhope_wipe(rho_and_sigma, sizeof rho_and_sigma);
    newhope_wipe(&work, sizeof work);
}

/* `origin` is the message, then the public key's hash. It alone decides `ciphertext` and `key`. */
static void cca_encrypt(uint8_t *ciphertext, uint8_t key[SEED], size_t n, const uint8_t *public_key,
                        const uint8_t origin[2 * SEED])
{
    uint8_t key_coins_tag[3 * SEED];
    derive(key_coins_tag, sizeof key_coins_tag, DOMAIN_CCA_COINS, (span){origin, 2 * SEED});
    encrypt(ciphertext, n, public_key, origin, &key_coins_tag[SEED]);
    copy(&ciphertext[ENCRYPTED_BYTES(n)], &key_coins_tag[2 * SEED], SEED);
    copy(key, key_coins_tag, SEED);
    newhope_wipe(key_coins_tag, sizeof key_coins_tag);
}

static void cca_secret(uint8_t shared[SEED], const uint8_t key[SEED], span ciphertext)
{
    uint8_t digest[SEED];
    hash(digest, ciphertext.data, ciphertext.length);
    newhope_shake256(shared, SEED, (span){key, SEED}, (span){digest, SEED});
}

void newhope_encapsulate(const newhope_variant *variant, uint8_t *ciphertext,
                         uint8_t shared[NEWHOPE_SHARED_BYTES], const uint8_t *public_key,
                         const uint8_t seed[NEWHOPE_SEED_BYTES])
{
    uint8_t message_and_more[2 * SEED];
    if (variant->cca) {
        uint8_t key[SEED];
        derive(message_and_more, SEED, DOMAIN_CCA_MESSAGE, (span){seed, SEED});
        hash(&message_and_more[SEED], public_key, variant->public_bytes);
        cca_encrypt(ciphertext, key, variant->n, public_key, message_and_more);
        cca_secret(shared, key, (span){ciphertext, variant->ciphertext_bytes});
        newhope_wipe(key, sizeof key);
    } else {
        derive(message_and_more, 2 * SEED, DOMAIN_CPA_MESSAGE, (span){seed, SEED});
        encrypt(ciphertext, variant->n, public_key, message_and_more, &message_and_more[SEED]);
        hash(shared, message_and_more, SEED);
    }
    newhope_wipe(message_and_more, sizeof message_and_more);
}

/* 0xFF if any byte differs, and otherwise 0. */
static uint8_t mismatch_mask(const uint8_t *a, const uint8_t *b, size_t length)
{
    uint32_t difference = 0;
    for (size_t i = 0; i < length; i++) {
        difference |= (uint32_t)a[i] ^ b[i];
    }
    /* Volatile, or a compiler that sees only two values may branch on them. */
    const volatile uint32_t differs = (0U - difference) >> 31;
    return (uint8_t)(0U - differs);
}

void newhope_decapsulate(const newhope_variant *variant, uint8_t shared[NEWHOPE_SHARED_BYTES],
                         const uint8_t *ciphertext, const uint8_t *secret_key)
{
    const size_t n = variant->n;
    uint8_t origin[2 * SEED];
    decrypt(origin, n, secret_key, ciphertext);
    if (variant->cca) {
        const uint8_t *public_key = &secret_key[PACKED_BYTES(n)];
        const uint8_t *z = &public_key[PUBLIC_BYTES(n) + SEED];
        uint8_t expected[NEWHOPE_MAX_CIPHERTEXT_BYTES];
        uint8_t key[SEED];
        copy(&origin[SEED], &public_key[PUBLIC_BYTES(n)], SEED);
        cca_encrypt(expected, key, n, public_key, origin);
        const uint8_t rejected = mismatch_mask(ciphertext, expected, ENCRYPTED_BYTES(n) + SEED);
        for (size_t i = 0; i < SEED; i++) {
            key[i] ^= (uint8_t)(rejected & ((uint32_t)key[i] ^ z[i]));
        }
        cca_secret(shared, key, (span){ciphertext, variant->ciphertext_bytes});
        newhope_wipe(expected, sizeof expected);
        newhope_wipe(key, sizeof key);
    } else {
        hash(shared, origin, SEED);
    }
    newhope_wipe(origin, sizeof origin);
}
