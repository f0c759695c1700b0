/* A caller of the compact verifier. Faults strike here too. */

#include "pqota_compact.h"

/* emulator.py fills this in. The message has two parts, so that a fault has an update to lose. */
typedef struct {
    pqota_compact_request request;
    const uint8_t *message;
    size_t message_length;
    size_t first_part;
} job;

volatile pqota_status verdict;
pqota_compact_stream stream;

void run(const job *in)
{
    pqota_compact_begin(&stream, &in->request);
    pqota_compact_update(&stream, in->message, in->first_part);
    pqota_compact_update(&stream, &in->message[in->first_part],
                         in->message_length - in->first_part);
    verdict = pqota_compact_finish(&stream, in->message_length);
}
