/* The Keccak-f[1600] state, whose layout only keccak.c knows. */
#ifndef PQOTA_COMPACT_KECCAK_H
#define PQOTA_COMPACT_KECCAK_H

#include <stddef.h>
#include <stdint.h>

#include "pqota_compact.h"

void pqota_compact_keccak_clear_from(pqota_compact_sponge *sponge, size_t index);
void pqota_compact_keccak_add(pqota_compact_sponge *sponge, size_t index, uint64_t lane);
uint64_t pqota_compact_keccak_read(const pqota_compact_sponge *sponge, size_t index);
void pqota_compact_keccak_permute(pqota_compact_sponge *sponge);

#endif
