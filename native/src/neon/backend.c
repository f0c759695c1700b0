/* A compiler that targets NEON already uses it everywhere, so there is nothing to detect. */

#include "../simd/simd.h"

#ifdef PQOTA_NEON

/* No keccak_x4: NEON has no rotation in ARMv8.0, where the integer unit's comes free. */
const pqota_backend pqota_backend_neon = {
    .name = "neon",
#ifdef PQOTA_KECCAK_ASSEMBLY /* defined by a build that includes keccak.S */
    .keccak = pqota_neon_keccak,
#else
    .keccak = pqota_portable_keccak,
#endif
    .dilithium_ntt = pqota_simd_dilithium_ntt,
    .dilithium_dot = pqota_simd_dilithium_dot,
    .dilithium_inverse_ntt = pqota_simd_dilithium_inverse_ntt,
    .falcon_ntt = pqota_simd_falcon_ntt,
    .falcon_multiply = pqota_simd_falcon_multiply,
    .falcon_inverse_ntt = pqota_simd_falcon_inverse_ntt,
};

#endif
