/* The verdict, in `pqota verify`'s words or its JSON. */

#include <inttypes.h>

#include "tool.h"

const char *rejection_code(pqota_status status)
{
    switch (status) {
    case PQOTA_MALFORMED:
        return "malformed";
    case PQOTA_PQ_SIGNATURE_MISSING:
        return "pq-signature-missing";
    case PQOTA_UNSUPPORTED_ALGORITHM:
        return "unsupported-algorithm";
    default:
        return "bad-signature";
    }
}

/* The text is printable UTF-8, so only two characters need escaping. */
void print_member(const char *name, const char *text)
{
    printf(", \"%s\": \"", name);
    for (; *text != '\0'; text++) {
        printf("%s%c", *text == '"' || *text == '\\' ? "\\" : "", *text);
    }
    printf("\"");
}

int report_rejection(const arguments *given, const char *code, const char *detail)
{
    if (given->json) {
        printf("{\"ok\": false");
        print_member("rejection", code);
        print_member("detail", detail);
        printf("}\n");
    } else {
        (void)fprintf(stderr, "pqota-verify: rejected: %s: %s: %s\n", code, given->package, detail);
    }
    return STATUS_REJECTED;
}

/* Each algorithm once, in the order given. */
static void print_verified(const trusted_key *keys, size_t count, const char *separator)
{
    for (size_t i = 0; i < count; i++) {
        size_t first = 0;
        while (keys[first].algorithm != keys[i].algorithm) {
            first++;
        }
        if (first == i) {
            printf("%s%s", i > 0 ? separator : "", keys[i].algorithm->name);
        }
    }
}

static void print_suite(const pqota_header *header)
{
    const char *separator = "";
    for (size_t family = 0; family < PQOTA_FAMILIES; family++) {
        const uint8_t id = header->algorithm_ids[family];
        const algorithm *known = algorithm_with_id(id);
        if (id == 0) {
            continue;
        }
        if (known != NULL) {
            printf("%s%s", separator, known->name);
        } else {
            printf("%sunknown-0x%02x", separator, id);
        }
        separator = "+";
    }
}

static void print_json(const verdict *accepted, const trusted_key *keys, size_t key_count)
{
    const pqota_header *header = &accepted->header;
    printf("{\"ok\": true, \"rejection\": null, \"verified\": [\"");
    print_verified(keys, key_count, "\", \"");
    printf("\"], \"format\": %d, \"suite\": \"", PQOTA_PACKAGE_FORMAT);
    print_suite(header);
    printf("\"");
    print_member("digest", digest_name(header->digest));
    print_member("hardware_id", header->hardware_id);
    printf(", \"release\": %" PRIu64, header->release);
    print_member("label", header->label);
    printf(", \"image_bytes\": %" PRIu64 ", \"image_sha256\": \"", header->image_size);
    for (size_t i = 0; i < SHA256_BYTES; i++) {
        printf("%02x", accepted->image_sha256[i]);
    }
    printf("\"}\n");
}

static void print_with_commas(uint64_t number)
{
    uint64_t unit = 1;
    while (number / unit >= 1000) {
        unit *= 1000;
    }
    printf("%" PRIu64, number / unit);
    for (unit /= 1000; unit > 0; unit /= 1000) {
        printf(",%03" PRIu64, number / unit % 1000);
    }
}

int report_acceptance(const arguments *given, const verdict *accepted, const trusted_key *keys)
{
    if (given->json) {
        print_json(accepted, keys, given->key_count);
        return STATUS_FINE;
    }
    const pqota_header *header = &accepted->header;
    printf("OK: release %" PRIu64, header->release);
    if (header->label[0] != '\0') {
        printf(" (%s)", header->label);
    }
    printf(" for %s, ", header->hardware_id);
    print_with_commas(header->image_size);
    printf(" bytes, verified with ");
    print_verified(keys, given->key_count, " and ");
    printf("\n");
    return STATUS_FINE;
}
