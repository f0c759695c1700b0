/* Every repetition's figures. `pqota bench --import` does the statistics. */

#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "bench.h"

#define RESOLUTION_US 0.001

struct series {
    struct series *next;
    bench_case where;
    const char *quantity;
    const char *unit;
    size_t count;
    double *values;
};

double now_us(void)
{
    struct timespec now;
    if (clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now) != 0) {
        fail(STATUS_CANNOT_RUN, "clock_gettime", "this system does not count a thread's CPU time");
    }
    return ((double)now.tv_sec * 1e6) + ((double)now.tv_nsec / 1e3);
}

static bool is_for(const struct series *series, bench_case where, const char *quantity)
{
    return strcmp(series->where.section, where.section) == 0 &&
           strcmp(series->where.algorithm, where.algorithm) == 0 &&
           strcmp(series->where.name, where.name) == 0 && strcmp(series->quantity, quantity) == 0;
}

static void add(bench_record *record, struct series wanted, size_t capacity, double value)
{
    struct series **link = &record->first;
    while (*link != NULL && !is_for(*link, wanted.where, wanted.quantity)) {
        link = &(*link)->next;
    }
    if (*link == NULL) {
        wanted.values = allocate(capacity, sizeof value);
        *link = allocate(1, sizeof wanted);
        **link = wanted;
    }
    if ((*link)->count < capacity) {
        (*link)->values[(*link)->count++] = value;
    }
}

void record_time(bench_record *record, bench_case where, const char *quantity, double us)
{
    if (!record->keeps_times) {
        return;
    }
    if (us < RESOLUTION_US) {
        fail(STATUS_CANNOT_RUN, "clock_gettime", "this system's clock is too coarse");
    }
    const struct series wanted = {.where = where, .quantity = quantity, .unit = "us"};
    add(record, wanted, record->repetitions, us);
}

void record_size(bench_record *record, bench_case where, const char *quantity, size_t bytes)
{
    const struct series wanted = {.where = where, .quantity = quantity, .unit = "bytes"};
    add(record, wanted, 1, (double)bytes);
}

void record_flush(bench_record *record)
{
    while (record->first != NULL) {
        struct series *series = record->first;
        printf("\n  {\"section\": \"%s\"", series->where.section);
        print_member("algorithm", series->where.algorithm);
        print_member("case", series->where.name);
        print_member("quantity", series->quantity);
        print_member("unit", series->unit);
        printf(", \"values\": [");
        for (size_t i = 0; i < series->count; i++) {
            printf("%s%.3f", i > 0 ? ", " : "", series->values[i]);
        }
        printf("]}%s", series->next != NULL ? "," : "");
        record->first = series->next;
        free(series->values);
        free(series);
    }
}
