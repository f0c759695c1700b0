/*
 * The rules of pqota_compact.h that only C can break. Standard input holds an ML-DSA-44 key, then
 * its signature of "firmware".
 */

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#include "pqota_compact.h"

#define EXPECT(condition) expect(condition, #condition "\n")

static void expect(int holds, const char *text)
{
    if (!holds) {
        (void)fputs(text, stderr);
        abort();
    }
}

static const uint8_t message[] = {'f', 'i', 'r', 'm', 'w', 'a', 'r', 'e'};

static pqota_status verify(pqota_compact_stream *stream, const pqota_compact_request *request,
                           size_t claimed_length)
{
    pqota_compact_begin(stream, request);
    pqota_compact_update(stream, NULL, 0);
    pqota_compact_update(stream, message, sizeof message);
    return pqota_compact_finish(stream, claimed_length);
}

int main(void)
{
    static uint8_t key[1312];
    static uint8_t signature[2420];
    EXPECT(fread(key, sizeof key, 1, stdin) == 1);
    EXPECT(fread(signature, sizeof signature, 1, stdin) == 1);
    pqota_compact_request request = {
        .algorithm = &pqota_compact_ml_dsa_44,
        .key = key,
        .key_length = sizeof key,
        .signature = signature,
        .signature_length = sizeof signature,
    };

    /* A zeroed or finished stream is closed, and begin opens it again. */
    pqota_compact_stream stream = {0};
    pqota_compact_update(&stream, message, sizeof message);
    EXPECT(pqota_compact_finish(&stream, 0) == PQOTA_MISUSE);
    EXPECT(verify(&stream, &request, sizeof message) == PQOTA_OK);
    EXPECT(pqota_compact_finish(&stream, sizeof message) == PQOTA_MISUSE);
    EXPECT(verify(&stream, &request, sizeof message + 1) == PQOTA_MISUSE);
    EXPECT(pqota_compact_finish(&stream, sizeof message) == PQOTA_MISUSE);
    EXPECT(verify(&stream, &request, sizeof message) == PQOTA_OK);

    /* Either pass alone can refuse. */
    for (size_t pass = 0; pass < 2; pass++) {
        pqota_compact_begin(&stream, &request);
        pqota_compact_update(&stream, message, sizeof message);
        stream.passes[pass].hash.lanes.whole[0] ^= 1;
        EXPECT(pqota_compact_finish(&stream, sizeof message) == PQOTA_BAD_SIGNATURE);
    }

    /* A bad request closes a stream that was left open. */
    pqota_compact_begin(&stream, &request);
    const pqota_compact_request empty = {0};
    EXPECT(verify(&stream, &empty, sizeof message) == PQOTA_MISUSE);

    EXPECT(pqota_compact_check_key(request.algorithm, key, sizeof key) == PQOTA_OK);
    EXPECT(pqota_compact_check_key(request.algorithm, NULL, 0) == PQOTA_BAD_KEY);
    EXPECT(pqota_compact_check_key(NULL, key, sizeof key) == PQOTA_MISUSE);

    EXPECT(pqota_compact_find("ml-dsa-44!", 9) == &pqota_compact_ml_dsa_44);
    EXPECT(pqota_compact_find("ml-dsa-44", 8) == NULL);
    EXPECT(pqota_compact_find("ml-dsa-44", 10) == NULL);
    EXPECT(pqota_compact_find(NULL, 0) == NULL);
    return EXIT_SUCCESS;
}
