/* pqota-verify bench: what its files share. docs/benchmarks.md gives the method and the format. */
#ifndef PQOTA_BENCH_H
#define PQOTA_BENCH_H

#include "tool.h"

/* bench_cases.c */

#define MESSAGE_BYTES 64
#define PIECE_BYTES ((size_t)64 * 1024)

/* Byte i of every image and message is i mod 256. */
typedef struct {
    const char *algorithm;
    const char *key_file;
    const char *signature; /* base64, over MESSAGE_BYTES; NULL for a classical key */
} bench_key;

typedef struct {
    const char *section;
    const bench_key *key;
    const char *name;
    const char *preamble; /* base64: all of the package that comes before the image */
} bench_package;

extern const bench_key bench_keys[];
extern const size_t bench_key_count;
extern const bench_package bench_packages[];
extern const size_t bench_package_count;

/* bench_record.c */

/* The strings must outlive the record. */
typedef struct {
    const char *section;
    const char *algorithm;
    const char *name;
} bench_case;

typedef struct {
    struct series *first;
    size_t repetitions;
    bool keeps_times;
} bench_record;

/* This thread's CPU time, in microseconds. */
double now_us(void);
void record_time(bench_record *record, bench_case where, const char *quantity, double us);
/* Keeps only the first of each. */
void record_size(bench_record *record, bench_case where, const char *quantity, size_t bytes);
/* Prints the items of a JSON array, and frees them. */
void record_flush(bench_record *record);

/* bench_machine.c. The text is printable ASCII. */

#define FACT_BYTES 128

typedef struct {
    char model[FACT_BYTES];
    char cpu[FACT_BYTES];
    char system[FACT_BYTES];
    double clock_mhz;     /* 0 if unknown */
    const char *emulator; /* what gave one away, or NULL */
} machine;

void describe_machine(machine *found, bool said_to_be_emulated);
size_t peak_memory_bytes(void);

/* bench_signatures.c and bench_exchange.c: one repetition each. They exit on a wrong result. */

void bench_every_package(bench_record *record);
void bench_every_message(bench_record *record);
void bench_every_exchange(bench_record *record);

#endif
