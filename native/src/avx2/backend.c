/* Nothing here may use AVX2: it runs before we know that the CPU has it. */

#include "../simd/simd.h"

#ifdef PQOTA_AVX2

#include <cpuid.h>
#include <stdbool.h>

#define SAVES_XMM_AND_YMM 6U /* bits 1 and 2 of XCR0 */

static const pqota_backend avx2 = {
    .name = "avx2",
    .keccak = pqota_avx2_keccak,
    .keccak_x4 = pqota_avx2_keccak_x4,
    .dilithium_ntt = pqota_simd_dilithium_ntt,
    .dilithium_dot = pqota_simd_dilithium_dot,
    .dilithium_inverse_ntt = pqota_simd_dilithium_inverse_ntt,
    .falcon_ntt = pqota_simd_falcon_ntt,
    .falcon_multiply = pqota_simd_falcon_multiply,
    .falcon_inverse_ntt = pqota_simd_falcon_inverse_ntt,
};

static bool has_all(unsigned bits, unsigned wanted)
{
    return (bits & wanted) == wanted;
}

const pqota_backend *pqota_avx2_backend(void)
{
    unsigned a = 0;
    unsigned b = 0;
    unsigned c = 0;
    unsigned d = 0;
    /* XGETBV itself faults without OSXSAVE. */
    if (!__get_cpuid(1, &a, &b, &c, &d) || !has_all(c, bit_OSXSAVE | bit_AVX)) {
        return NULL;
    }
    /* NOLINTNEXTLINE(portability-no-assembler): the intrinsic needs a compiler flag */
    __asm__ volatile("xgetbv" : "=a"(a), "=d"(d) : "c"(0));
    if (!has_all(a, SAVES_XMM_AND_YMM) || !__get_cpuid_count(7, 0, &a, &b, &c, &d)) {
        return NULL;
    }
    return has_all(b, bit_AVX2 | bit_BMI | bit_BMI2) ? &avx2 : NULL;
}

#endif
