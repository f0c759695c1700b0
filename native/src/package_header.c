/* The package header: fixed offsets, big-endian numbers, text padded with zeros. */

#include "pqota_package.h"

enum {
    AT_VERSION = 8,
    AT_ALGORITHMS = 10,
    AT_DIGEST = 12,
    AT_ZEROS = 13,
    AT_RELEASE = 16,
    AT_IMAGE_SIZE = 24,
    AT_HARDWARE_ID = 32,
    AT_LABEL = 96
};
_Static_assert(AT_LABEL + PQOTA_MAX_TEXT_BYTES == PQOTA_HEADER_BYTES, "the label ends the header");

#define MAGIC UINT64_C(0x50514F5441504B47)    /* "PQOTAPKG" */
#define MAX_RELEASE ((UINT64_C(1) << 53) - 1) /* what every JSON reader keeps exact */

/* Unicode 15's categories Cc, Cf, Cs, Co, Zl, Zp and Zs, less the space. */
static const uint32_t unprintable[][2] = {
    {0x0000, 0x001F},      {0x007F, 0x00A0},   {0x00AD, 0x00AD},   {0x0600, 0x0605},
    {0x061C, 0x061C},      {0x06DD, 0x06DD},   {0x070F, 0x070F},   {0x0890, 0x0891},
    {0x08E2, 0x08E2},      {0x1680, 0x1680},   {0x180E, 0x180E},   {0x2000, 0x200F},
    {0x2028, 0x202F},      {0x205F, 0x206F},   {0x3000, 0x3000},   {0xD800, 0xF8FF},
    {0xFEFF, 0xFEFF},      {0xFFF9, 0xFFFB},   {0x110BD, 0x110BD}, {0x110CD, 0x110CD},
    {0x13430, 0x1343F},    {0x1BCA0, 0x1BCA3}, {0x1D173, 0x1D17A}, {0xE0001, 0xE007F},
    {0xF0000, UINT32_MAX},
};

static uint64_t load_be(const uint8_t *in, size_t length)
{
    uint64_t value = 0;
    for (size_t i = 0; i < length; i++) {
        value = value << 8 | in[i];
    }
    return value;
}

/* Returns the size of the character that `text` starts with, or 0 if it is not UTF-8. */
static size_t decode_utf8(const uint8_t *text, size_t length, uint32_t *character)
{
    static const uint32_t least[] = {0x80, 0x800, 0x10000}; /* for 2, 3 and 4 bytes */
    const uint32_t lead = text[0];
    size_t size = 0;
    while ((lead << size & 0x80) != 0) {
        size++;
    }
    *character = lead & 0x7FU >> size;
    if (size == 0) {
        return 1;
    }
    if (size == 1 || size > 4 || size > length) {
        return 0;
    }
    for (size_t i = 1; i < size; i++) {
        if ((text[i] & 0xC0) != 0x80) {
            return 0;
        }
        *character = *character << 6 | (text[i] & 0x3FU);
    }
    return *character >= least[size - 2] ? size : 0;
}

static bool is_printable(const uint8_t *text, size_t length)
{
    for (size_t at = 0; at < length;) {
        uint32_t character = 0;
        const size_t size = decode_utf8(text + at, length - at, &character);
        if (size == 0) {
            return false;
        }
        for (size_t i = 0; i < sizeof unprintable / sizeof unprintable[0]; i++) {
            if (unprintable[i][0] <= character && character <= unprintable[i][1]) {
                return false;
            }
        }
        at += size;
    }
    return true;
}

bool pqota_is_hardware_id(const char *text, size_t length)
{
    size_t spaces = 0;
    while (spaces < length && text[spaces] == ' ') {
        spaces++;
    }
    return spaces < length && length <= PQOTA_MAX_TEXT_BYTES &&
           is_printable((const uint8_t *)text, length);
}

/* Copies a field and returns its length without the padding. */
static size_t copy_text(char *out, const uint8_t *field)
{
    size_t length = 0;
    for (size_t i = 0; i < PQOTA_MAX_TEXT_BYTES; i++) {
        out[i] = (char)field[i];
        length = field[i] != 0 ? i + 1 : length;
    }
    return length;
}

pqota_status pqota_header_parse(pqota_header *header, const uint8_t bytes[PQOTA_HEADER_BYTES])
{
    *header = (pqota_header){0};
    if (load_be(bytes, 8) != MAGIC || load_be(bytes + AT_VERSION, 2) != PQOTA_PACKAGE_FORMAT ||
        load_be(bytes + AT_ALGORITHMS, PQOTA_FAMILIES) == 0 ||
        bytes[AT_DIGEST] > PQOTA_DIGEST_SHA512 || load_be(bytes + AT_ZEROS, 3) != 0) {
        return PQOTA_MALFORMED;
    }

    pqota_header parsed = {
        .algorithm_ids = {bytes[AT_ALGORITHMS], bytes[AT_ALGORITHMS + 1]},
        .digest = (pqota_digest)bytes[AT_DIGEST],
        .release = load_be(bytes + AT_RELEASE, 8),
        .image_size = load_be(bytes + AT_IMAGE_SIZE, 8),
    };
    const size_t id_length = copy_text(parsed.hardware_id, bytes + AT_HARDWARE_ID);
    const size_t label_length = copy_text(parsed.label, bytes + AT_LABEL);
    if (parsed.release > MAX_RELEASE || !pqota_is_hardware_id(parsed.hardware_id, id_length) ||
        !is_printable(bytes + AT_LABEL, label_length)) {
        return PQOTA_MALFORMED;
    }
    *header = parsed;
    return PQOTA_OK;
}
