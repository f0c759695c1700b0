/* Loads and stores for any alignment and host. Compilers fuse each into one access. */
#ifndef PQOTA_BYTES_H
#define PQOTA_BYTES_H

#include <stdint.h>

static inline uint32_t load_le24(const uint8_t *in)
{
    return (uint32_t)in[0] | (uint32_t)in[1] << 8 | (uint32_t)in[2] << 16;
}

static inline uint32_t load_le32(const uint8_t *in)
{
    return load_le24(in) | (uint32_t)in[3] << 24;
}

static inline uint64_t load_le64(const uint8_t *in)
{
    return (uint64_t)load_le32(in) | (uint64_t)load_le32(in + 4) << 32;
}

static inline uint64_t load_be64(const uint8_t *in)
{
    return (uint64_t)in[0] << 56 | (uint64_t)in[1] << 48 | (uint64_t)in[2] << 40 |
           (uint64_t)in[3] << 32 | (uint64_t)in[4] << 24 | (uint64_t)in[5] << 16 |
           (uint64_t)in[6] << 8 | in[7];
}

static inline void store_le24(uint8_t *out, uint32_t value)
{
    out[0] = (uint8_t)value;
    out[1] = (uint8_t)(value >> 8);
    out[2] = (uint8_t)(value >> 16);
}

static inline void store_le64(uint8_t *out, uint64_t value)
{
    store_le24(out, (uint32_t)value);
    store_le24(out + 3, (uint32_t)(value >> 24));
    out[6] = (uint8_t)(value >> 48);
    out[7] = (uint8_t)(value >> 56);
}

#endif
