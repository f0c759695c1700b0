/* The compact profile as a signer of a package, for the self-test and the benchmark. */

#include <string.h>

#include "pqota_compact.h"
#include "tool.h"

typedef struct compact_signer {
    pqota_compact_request request;
    pqota_compact_stream stream;
    size_t message_length;
} compact_signer;

bool key_use_compact(trusted_key *key)
{
    const char *name = key->algorithm->name;
    const pqota_compact_algorithm *scheme = pqota_compact_find(name, strlen(name));
    key->compact = allocate(1, sizeof *key->compact);
    key->compact->request = (pqota_compact_request){
        .algorithm = scheme, .key = key->raw, .key_length = key->raw_length};
    return pqota_compact_check_key(scheme, key->raw, key->raw_length) == PQOTA_OK;
}

static bool begin(void *self, pqota_digest digest, const uint8_t *signature, size_t length)
{
    (void)digest;
    compact_signer *compact = self;
    compact->request.signature = signature;
    compact->request.signature_length = length;
    compact->message_length = 0;
    pqota_compact_begin(&compact->stream, &compact->request);
    return true;
}

static void update(void *self, const uint8_t *data, size_t length)
{
    compact_signer *compact = self;
    /* A total that is added up here cannot show up a skipped update: no model for firmware. */
    compact->message_length += length;
    pqota_compact_update(&compact->stream, data, length);
}

static pqota_status finish(void *self)
{
    compact_signer *compact = self;
    return pqota_compact_finish(&compact->stream, compact->message_length);
}

pqota_signer signer_from_compact(compact_signer *compact)
{
    return (pqota_signer){
        .family = PQOTA_PQ, .self = compact, .begin = begin, .update = update, .finish = finish};
}
