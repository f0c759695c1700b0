/* Misuse that must be named as such, whatever the signature. */

#include <assert.h>
#include <string.h>

#include "pqota_compact.h"

static const uint8_t zeros[1312];

static pqota_status verify(const pqota_compact_algorithm *algorithm, size_t claimed_length)
{
    const pqota_compact_request request = {
        .algorithm = algorithm, .key = zeros, .key_length = sizeof zeros, .signature = zeros};
    pqota_compact_stream stream;
    memset(&stream, 0x55, sizeof stream); /* as a stack may hold anything */
    pqota_compact_begin(&stream, &request);
    const pqota_compact_stream begun = stream;
    pqota_compact_update(&stream, zeros, 8);
    assert(algorithm != NULL || stream.passes[0].message_length == begun.passes[0].message_length);
    return pqota_compact_finish(&stream, claimed_length);
}

int main(void)
{
    assert(verify(&pqota_compact_ml_dsa_44, 8) == PQOTA_BAD_SIGNATURE);
    assert(verify(&pqota_compact_ml_dsa_44, 7) == PQOTA_MISUSE);
    assert(verify(NULL, 8) == PQOTA_MISUSE);
    return 0;
}
