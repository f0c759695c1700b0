#include "dilithium_coding.h"

#include "bytes.h"
#include "shake.h"

#define DROPPED_BITS 13 /* d */
#define T1_BITS 10      /* bitlen(q - 1) - d */
#define CANDIDATES (1U << 23)

/* Algorithm 30, on one block. Takes and returns the number of coefficients that `a_hat` has. */
static size_t sample_uniform(dilithium_poly *a_hat, size_t count, const uint64_t *lanes)
{
    _Static_assert(SHAKE128_RATE % 24 == 0, "three lanes hold eight whole candidates");
    for (size_t i = 0; i < SHAKE128_RATE / 8 && count < DILITHIUM_N; i += 3) {
        const uint64_t a = lanes[i];
        const uint64_t b = lanes[i + 1];
        const uint64_t c = lanes[i + 2];
        const uint64_t fields[] = {
            a, a >> 24, a >> 48 | b << 16, b >> 8, b >> 32, b >> 56 | c << 8, c >> 16, c >> 40,
        };
        /* All eight are kept 99 times in 100, so look for a refusal only once. */
        uint32_t candidates[8];
        uint32_t carries = 0;
        UNROLL
        for (size_t j = 0; j < 8; j++) {
            candidates[j] = (uint32_t)fields[j] % CANDIDATES;
            carries |= candidates[j] + (CANDIDATES - DILITHIUM_Q);
        }
        const bool keep_all = carries < CANDIDATES && count + 8 <= DILITHIUM_N;
        UNROLL
        for (size_t j = 0; j < 8; j++) {
            if (keep_all || (candidates[j] < DILITHIUM_Q && count < DILITHIUM_N)) {
                a_hat->at[count++] = (int32_t)candidates[j];
            }
        }
    }
    return count;
}

void pqota_dilithium_expand_a(const pqota_backend *backend, const dilithium_level *level,
                              dilithium_poly *a_hat, size_t stride, const uint8_t *rho)
{
    const size_t total = level->k * level->l;
    for (size_t first = 0; first < total; first += SHAKE_BATCH) {
        const size_t size = total - first < SHAKE_BATCH ? total - first : SHAKE_BATCH;
        pqota_shake batch[SHAKE_BATCH];
        dilithium_poly *entries[SHAKE_BATCH];
        for (size_t i = 0; i < SHAKE_BATCH; i++) {
            /* A short batch repeats its entries, so that every state is defined. */
            const size_t row = (first + (i % size)) / level->l;
            const size_t column = (first + (i % size)) % level->l;
            const uint8_t position[] = {(uint8_t)column, (uint8_t)row};
            entries[i] = &a_hat[(row * stride) + column];
            pqota_shake_init(&batch[i], backend, SHAKE128_RATE);
            pqota_shake_absorb(&batch[i], rho, RHO_BYTES);
            pqota_shake_absorb(&batch[i], position, sizeof position);
            pqota_shake_pad(&batch[i]);
        }

        size_t counts[SHAKE_BATCH] = {0};
        for (size_t sampled = 0; sampled < size * DILITHIUM_N;) {
            pqota_shake_advance(batch, size);
            sampled = 0;
            for (size_t i = 0; i < size; i++) {
                counts[i] = sample_uniform(entries[i], counts[i], batch[i].lanes);
                sampled += counts[i];
            }
        }
    }
}

void pqota_dilithium_sample_in_ball(const pqota_backend *backend, const dilithium_level *level,
                                    dilithium_poly *c, const uint8_t *seed, size_t seed_length)
{
    pqota_shake shake;
    pqota_shake_init(&shake, backend, SHAKE256_RATE);
    pqota_shake_absorb(&shake, seed, seed_length);
    pqota_shake_pad(&shake);

    uint8_t block[SHAKE256_RATE];
    pqota_shake_squeeze(&shake, block, sizeof block);
    uint64_t signs = load_le64(block);
    size_t used = sizeof signs;

    *c = (dilithium_poly){0};
    size_t i = DILITHIUM_N - level->tau;
    while (i < DILITHIUM_N) {
        if (used == sizeof block) {
            pqota_shake_squeeze(&shake, block, sizeof block);
            used = 0;
        }
        const size_t j = block[used++];
        if (j <= i) {
            c->at[i++] = c->at[j];
            c->at[j] = (signs & 1) != 0 ? -1 : 1;
            signs >>= 1;
        }
    }
}

/*
 * Splits 32 * width bytes into 256 fields, least significant bit first. With a width of 10, 18 or
 * 20, four fields fill whole bytes, and a constant width makes every shift below a constant.
 */
static inline void unpack(dilithium_poly *out, const uint8_t *in, unsigned width)
{
    const unsigned group_bytes = width / 2;
    for (size_t i = 0; i < DILITHIUM_N; i += 4) {
        for (unsigned j = 0; j < 4; j++) {
            /* Four bytes make one load. Those at the end start early, to stay within the group. */
            const unsigned bit = j * width;
            const unsigned first = bit / 8 < group_bytes - 4 ? bit / 8 : group_bytes - 4;
            const uint32_t window = load_le32(&in[first]) >> (bit - (8 * first));
            out->at[i + j] = (int32_t)(window & ((1U << width) - 1));
        }
        in += group_bytes;
    }
}

void pqota_dilithium_decode_t1(dilithium_poly *minus_t, const uint8_t *encoded)
{
    unpack(minus_t, encoded, T1_BITS);
    for (size_t i = 0; i < DILITHIUM_N; i++) {
        minus_t->at[i] *= -(int32_t)(1U << DROPPED_BITS);
    }
}

bool pqota_dilithium_decode_z(const dilithium_level *level, dilithium_poly *z,
                              const uint8_t *encoded)
{
    if (level->log_gamma1 == 17) {
        unpack(z, encoded, 1 + 17);
    } else {
        unpack(z, encoded, 1 + 19);
    }
    const int32_t gamma1 = (int32_t)(1U << level->log_gamma1);
    int32_t largest = 0;
    for (size_t i = 0; i < DILITHIUM_N; i++) {
        const int32_t value = gamma1 - z->at[i];
        const int32_t size = value < 0 ? -value : value;
        largest = size > largest ? size : largest;
        z->at[i] = value;
    }
    return largest < gamma1 - level->beta;
}

/* A hint is omega positions, sorted within each row, then the index at which each row ends. */
bool pqota_dilithium_hint_is_valid(const dilithium_level *level, const uint8_t *hint)
{
    size_t start = 0;
    for (size_t row = 0; row < level->k; row++) {
        const size_t end = hint[level->omega + row];
        if (end < start || end > level->omega) {
            return false;
        }
        for (size_t i = start + 1; i < end; i++) {
            if (hint[i] <= hint[i - 1]) {
                return false;
            }
        }
        start = end;
    }
    for (size_t i = start; i < level->omega; i++) {
        if (hint[i] != 0) {
            return false;
        }
    }
    return true;
}

/*
 * Algorithm 37, without its wrap from `levels` to 0: the r1 with -gamma2 < r0 <= gamma2. That is
 * ceil((r - gamma2) / (2 gamma2)). With the factor 128 taken out first, 32 bits are enough to
 * divide by multiplying. native/tests/rounding.c tries every r.
 */
static inline uint32_t nearest_level(uint32_t r, uint32_t levels)
{
    const uint32_t coarse = (r + 127) / 128;
    return levels == 44 ? ((coarse * 11275) + (1U << 23)) >> 24 /* floor(2^24 / 1488) */
                        : ((coarse * 1025) + (1U << 21)) >> 22; /* floor(2^22 / 4092) */
}

/* Inlined with constant `levels`. */
static ALWAYS_INLINE void use_hint(uint8_t *restrict w1, const dilithium_poly *restrict w,
                                   const uint8_t *positions, size_t count, uint32_t levels)
{
    for (size_t i = 0; i < DILITHIUM_N; i++) {
        const uint8_t r1 = (uint8_t)nearest_level((uint32_t)w->at[i], levels);
        w1[i] = r1 == levels ? 0 : r1;
    }
    /* Each hinted coefficient moves to the next level on its side. */
    for (size_t i = 0; i < count; i++) {
        const uint32_t r = (uint32_t)w->at[positions[i]];
        const uint32_t r1 = nearest_level(r, levels);
        const uint32_t moved = r > r1 * ((DILITHIUM_Q - 1) / levels) ? r1 + 1 : r1 + levels - 1;
        w1[positions[i]] = (uint8_t)(moved % levels);
    }
}

void pqota_dilithium_use_hint(const dilithium_level *level, uint8_t w1[DILITHIUM_N],
                              const dilithium_poly *w, const uint8_t *hint, size_t row)
{
    const uint8_t *ends = &hint[level->omega];
    const size_t start = row == 0 ? 0 : ends[row - 1];
    if (level->w1_levels == 44) {
        use_hint(w1, w, &hint[start], ends[row] - start, 44);
    } else {
        use_hint(w1, w, &hint[start], ends[row] - start, 16);
    }
}

size_t pqota_dilithium_encode_w1(const dilithium_level *level, uint8_t *restrict out,
                                 const uint8_t *restrict w1)
{
    if (level->w1_levels == 44) {
        for (size_t i = 0; i < DILITHIUM_N / 4; i++) {
            const uint8_t *four = &w1[4 * i];
            out[3 * i] = (uint8_t)(four[0] + (four[1] * 64));
            out[(3 * i) + 1] = (uint8_t)((four[1] / 4) + (four[2] * 16));
            out[(3 * i) + 2] = (uint8_t)((four[2] / 16) + (four[3] * 4));
        }
        return DILITHIUM_N * 6 / 8;
    }
    for (size_t i = 0; i < DILITHIUM_N / 2; i++) {
        out[i] = (uint8_t)(w1[2 * i] + (w1[(2 * i) + 1] * 16));
    }
    return DILITHIUM_N * 4 / 8;
}
