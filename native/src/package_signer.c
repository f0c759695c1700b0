/* Our own verifiers, as signers of a package. */

#include "pqota_package.h"

static bool begin(void *self, pqota_digest digest, const uint8_t *signature, size_t length)
{
    pqota_pq_signer *pq = self;
    (void)digest; /* every scheme streams, so every mode suits it */
    pqota_begin(&pq->stream, &pq->key, signature, length);
    return true;
}

static void update(void *self, const uint8_t *data, size_t length)
{
    pqota_pq_signer *pq = self;
    pqota_update(&pq->stream, data, length);
}

static pqota_status finish(void *self)
{
    pqota_pq_signer *pq = self;
    return pqota_finish(&pq->stream);
}

pqota_signer pqota_signer_from(pqota_pq_signer *pq)
{
    return (pqota_signer){
        .family = PQOTA_PQ, .self = pq, .begin = begin, .update = update, .finish = finish};
}
