/* Inlining decides stack use and hardening here, so it is not left to the optimiser. */
#ifndef PQOTA_COMPACT_COMPILER_H
#define PQOTA_COMPACT_COMPILER_H

#include "kernels.h" /* for ALWAYS_INLINE */

#ifndef __GNUC__
#error "The compact verifier needs GCC's function attributes, which Clang has too."
#endif

#define NEVER_INLINE __attribute__((noinline))

#endif
