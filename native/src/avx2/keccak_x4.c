/* Four Keccak states, one in each quarter of a vector. */

#include "../simd/simd.h"

#ifdef PQOTA_AVX2

typedef uint64_t keccak_lane __attribute__((vector_size(32)));
#define KECCAK_TARGET SIMD_TARGET
#include "../keccak_rounds.h"

SIMD_TARGET void pqota_avx2_keccak_x4(uint64_t *const states[4])
{
    keccak_lane lanes[25];
    for (size_t i = 0; i < 25; i++) {
        lanes[i] = (keccak_lane){states[0][i], states[1][i], states[2][i], states[3][i]};
    }
    keccak_rounds(lanes);
    for (size_t i = 0; i < 25; i++) {
        for (size_t j = 0; j < 4; j++) {
            states[j][i] = lanes[i][j];
        }
    }
}

#endif
