/* pqota-verify bench: `pqota bench`'s cases, for a board with nothing installed. */

#include "bench.h"

#include <stdlib.h>
#include <string.h>

#include <openssl/crypto.h>

#define FORMAT 1
#define REPETITIONS 30
#define FULL_REPETITIONS 500
#define MAX_REPETITIONS 5000

typedef struct {
    size_t repetitions;
    const char *name;
    bool emulated;
} options;

static size_t parse_repetitions(const char *text)
{
    char *end = NULL;
    const long number = strtol(text, &end, 10);
    if (*end != '\0' || number < 2 || number > MAX_REPETITIONS) {
        fail(STATUS_BAD_INPUT, "--repetitions", "needs a whole number from 2 to 5000");
    }
    return (size_t)number;
}

static options parse_options(char **words)
{
    options parsed = {.repetitions = REPETITIONS};
    const char *repetitions = NULL;
    bool full = false;
    for (; *words != NULL; words++) {
        if (strcmp(*words, "--full") == 0) {
            full = true;
            parsed.repetitions = FULL_REPETITIONS;
        } else if (strcmp(*words, "--emulated") == 0) {
            parsed.emulated = true;
        } else if (!take_option(&words, "--repetitions", &repetitions) &&
                   !take_option(&words, "--name", &parsed.name)) {
            exit_on_other_option(*words);
        }
    }
    if (repetitions != NULL && full) {
        fail(STATUS_BAD_INPUT, "--repetitions", "cannot go with --full");
    }
    if (repetitions != NULL) {
        parsed.repetitions = parse_repetitions(repetitions);
    }
    if (parsed.name != NULL && !pqota_is_hardware_id(parsed.name, strlen(parsed.name))) {
        fail(STATUS_BAD_INPUT, "--name", "needs 1 to 64 bytes of printable text");
    }
    return parsed;
}

static void print_machine(const machine *found, const char *name)
{
    if (found->clock_mhz > 0) {
        printf("{\"clock_mhz\": %.0f", found->clock_mhz);
    } else {
        printf("{\"clock_mhz\": null");
    }
    print_member("name", name != NULL ? name : found->model);
    print_member("cpu", found->cpu);
    print_member("system", found->system);
    if (found->emulator != NULL) {
        print_member("emulator", found->emulator);
    } else {
        printf(", \"emulator\": null");
    }
    printf("}");
}

int bench(char **words)
{
    const options given = parse_options(words);
    machine found;
    describe_machine(&found, given.emulated);
    bench_record record = {.repetitions = given.repetitions, .keeps_times = true};
    if (found.emulator != NULL) {
        (void)fprintf(stderr, "pqota-verify: emulated (%s): each case runs once, untimed\n",
                      found.emulator);
        record = (bench_record){.repetitions = 1};
    }

    for (size_t i = 0; i < record.repetitions; i++) {
        (void)fprintf(stderr, "Repetition %zu of %zu\n", i + 1, record.repetitions);
        bench_every_package(&record);
        bench_every_message(&record);
        bench_every_exchange(&record);
    }

    printf("{\"format\": %d, \"tool\": \"pqota-verify bench\",\n \"machine\": ", FORMAT);
    print_machine(&found, given.name);
    printf(",\n \"timer\": \"thread CPU time\"");
    print_member("backend", pqota_backend_name(pqota_backend_best()));
    printf(",\n \"versions\": {\"Compiler\": \"%s\"", __VERSION__);
    print_member("libcrypto", OpenSSL_version(OPENSSL_VERSION_STRING));
    if (found.emulator == NULL) {
        printf("},\n \"peak_memory_bytes\": %zu", peak_memory_bytes());
    } else {
        printf("},\n \"peak_memory_bytes\": null"); /* it would be the emulator's */
    }
    printf(",\n \"measurements\": [");
    record_flush(&record);
    printf("\n]}\n");
    return STATUS_FINE;
}
