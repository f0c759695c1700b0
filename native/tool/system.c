/* Files, memory and failure. */

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "tool.h"

void fail(int status, const char *subject, const char *problem)
{
    (void)fprintf(stderr, "pqota-verify: %s: %s\n", subject, problem);
    exit(status);
}

void require(bool succeeded)
{
    if (!succeeded) {
        fail(STATUS_CANNOT_RUN, "libcrypto", "out of memory, or an algorithm is missing");
    }
}

void *allocate(size_t count, size_t size)
{
    void *memory = calloc(count, size);
    if (memory == NULL) {
        fail(STATUS_CANNOT_RUN, "calloc", "out of memory");
    }
    return memory;
}

uint8_t *copy_of(const uint8_t *data, size_t length)
{
    return memcpy(allocate(length > 0 ? length : 1, 1), data, length);
}

FILE *open_input(const char *path)
{
    /* Before opening, which would wait for ever on a pipe. */
    struct stat status;
    if (stat(path, &status) != 0) {
        fail(STATUS_BAD_INPUT, path, strerror(errno));
    }
    if (!S_ISREG(status.st_mode)) {
        fail(STATUS_BAD_INPUT, path, "not a regular file");
    }
    if (status.st_size == 0) {
        fail(STATUS_BAD_INPUT, path, "the file is empty");
    }
    FILE *file = fopen(path, "rb");
    if (file == NULL) {
        fail(STATUS_BAD_INPUT, path, strerror(errno));
    }
    return file;
}

size_t read_input(FILE *file, const char *path, void *buffer, size_t capacity)
{
    const size_t length = fread(buffer, 1, capacity, file);
    if (ferror(file)) {
        fail(STATUS_CANNOT_RUN, path, strerror(errno));
    }
    return length;
}

/* libcrypto's decoders stop quietly at a '-', and take '=' anywhere. */
uint8_t *decode_base64(const char *text, size_t text_length, size_t *length)
{
    static const char digits[64] = {'A', 'B', 'C', 'D', 'E', 'F', 'G', 'H', 'I', 'J', 'K', 'L', 'M',
                                    'N', 'O', 'P', 'Q', 'R', 'S', 'T', 'U', 'V', 'W', 'X', 'Y', 'Z',
                                    'a', 'b', 'c', 'd', 'e', 'f', 'g', 'h', 'i', 'j', 'k', 'l', 'm',
                                    'n', 'o', 'p', 'q', 'r', 's', 't', 'u', 'v', 'w', 'x', 'y', 'z',
                                    '0', '1', '2', '3', '4', '5', '6', '7', '8', '9', '+', '/'};
    uint8_t *out = allocate(text_length + 1, 1);
    uint32_t pending = 0;
    unsigned bits = 0;
    unsigned padding = 0;
    bool valid = true;

    *length = 0;
    for (size_t i = 0; i < text_length && valid; i++) {
        const char *digit = memchr(digits, text[i], sizeof digits);
        if (digit != NULL && padding == 0) {
            pending = pending << 6 | (uint32_t)(digit - digits);
            bits += 6;
            if (bits >= 8) {
                bits -= 8;
                out[(*length)++] = (uint8_t)(pending >> bits);
            }
        } else if (text[i] == '=') {
            padding++;
        } else {
            valid = isspace((unsigned char)text[i]) != 0;
        }
    }
    /* Each '=' stands for two spare bits. */
    if (!valid || padding > 2 || bits != 2 * padding || *length == 0) {
        free(out);
        return NULL;
    }
    uint8_t *exact = copy_of(out, *length);
    free(out);
    return exact;
}
