/* This target's vector operations. */
#ifndef PQOTA_SIMD_VECTOR_H
#define PQOTA_SIMD_VECTOR_H

#include "simd.h"

#ifdef PQOTA_AVX2
#include "../avx2/vector.h"
#elif defined(PQOTA_NEON)
#include "../neon/vector.h"
#endif

#endif
