/* `pqota verify`'s command line. Not getopt_long, which would also accept abbreviations. */

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "tool.h"

static const char usage[] =
    "Usage: pqota-verify PKG --key PUB [--key PUB2] [OPTIONS]\n"
    "       pqota-verify selftest\n"
    "       pqota-verify bench [--full | --repetitions N] [--name TEXT] [--emulated] >FILE\n"
    "\n"
    "Check a package as an ECU would, check every algorithm on this CPU, or time them.\n"
    "\n"
    "  --key PUB              A public key. Each one given must have signed.\n"
    "  --hardware-id H        Reject other hardware.\n"
    "  --installed-release N  Reject a lower release counter.\n"
    "  --json                 Print one JSON object.\n"
    "\n"
    "bench prints JSON for `pqota bench --import FILE`.\n"
    "\n"
    "  --full                 500 repetitions, in place of 30.\n"
    "  --name TEXT            What the report calls this board.\n"
    "  --emulated             Take no times, as when an emulator is detected.\n"
    "\n"
    "Exit status: 0 fine, 1 rejected, 2 bad usage or input, 3 could not run.\n";

/* Takes what Python does, such as " +1_000.0". Beyond every release counter, it saturates. */
static uint64_t parse_release(const char *text)
{
    static const char blanks[] = " \t\n\v\f\r";
    const char *next = text + strspn(text, blanks);
    const bool negative = *next == '-';
    next += negative || *next == '+';

    const bool has_digits = isdigit((unsigned char)*next) != 0;
    uint64_t value = 0;
    while (isdigit((unsigned char)*next)) {
        value = value >= UINT64_MAX / 10 ? UINT64_MAX : (value * 10) + (uint64_t)(*next - '0');
        next += next[1] == '_' && isdigit((unsigned char)next[2]) ? 2 : 1;
    }
    if (next[0] == '.' && next[1] == '0') {
        next += 1 + strspn(next + 1, "0");
    }
    if (!has_digits || next[strspn(next, blanks)] != '\0' || (negative && value != 0)) {
        fail(STATUS_BAD_INPUT, "--installed-release", "needs a whole number, 0 or more");
    }
    return value;
}

void exit_on_other_option(const char *word)
{
    if (strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0) {
        (void)fputs(usage, stdout);
        exit(STATUS_FINE);
    }
    fail(STATUS_BAD_INPUT, word, "no such option; try --help");
}

bool take_option(char ***words, const char *name, const char **value)
{
    const char *word = **words;
    const size_t length = strlen(name);
    if (strncmp(word, name, length) != 0 || (word[length] != '=' && word[length] != '\0')) {
        return false;
    }
    *value = word[length] == '=' ? word + length + 1 : *++*words;
    if (*value == NULL) {
        fail(STATUS_BAD_INPUT, name, "needs a value");
    }
    return true;
}

void parse_arguments(arguments *parsed, int count, char **words)
{
    if (count < 2) {
        (void)fputs(usage, stderr);
        exit(STATUS_BAD_INPUT);
    }
    *parsed = (arguments){.keys = (const char **)allocate((size_t)count, sizeof(char *))};
    const char *release = NULL;
    bool options_ended = false;

    for (words++; *words != NULL; words++) {
        const char *word = *words;
        if (options_ended || word[0] != '-' || word[1] == '\0') {
            if (parsed->package != NULL) {
                fail(STATUS_BAD_INPUT, word, "only one package can be checked at a time");
            }
            parsed->package = word;
        } else if (strcmp(word, "--") == 0) {
            options_ended = true;
        } else if (strcmp(word, "--json") == 0) {
            parsed->json = true;
        } else if (take_option(&words, "--key", &parsed->keys[parsed->key_count])) {
            parsed->key_count++;
        } else if (!take_option(&words, "--hardware-id", &parsed->hardware_id) &&
                   !take_option(&words, "--installed-release", &release)) {
            exit_on_other_option(word);
        }
    }

    parsed->installed_release = release != NULL ? parse_release(release) : 0;
    if (parsed->package == NULL || parsed->key_count == 0) {
        fail(STATUS_BAD_INPUT, parsed->package == NULL ? "PKG" : "--key", "missing; try --help");
    }
}
