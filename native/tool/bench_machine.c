/* What this machine is, and whether it is real. No file that is read here has to exist. */

#define _DEFAULT_SOURCE /* NOLINT: for syscall */

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "bench.h"

static void keep_printable(char *out, const char *text)
{
    size_t length = 0;
    for (; length < FACT_BYTES - 1 && text[length] != '\0' && text[length] != '\n'; length++) {
        out[length] = text[length];
        if (text[length] < ' ' || text[length] > '~') {
            out[length] = '?';
        }
    }
    out[length] = '\0';
}

/* The value on the first line that starts with `label`; with "", the first line. */
static bool read_fact(char fact[FACT_BYTES], const char *path, const char *label)
{
    fact[0] = '\0';
    FILE *file = fopen(path, "r");
    if (file == NULL) {
        return false;
    }
    char line[4096];
    while (fact[0] == '\0' && fgets(line, sizeof line, file) != NULL) {
        if (strncmp(line, label, strlen(label)) == 0) {
            const char *rest = line + strlen(label);
            keep_printable(fact, rest + strspn(rest, " \t:"));
        }
    }
    (void)fclose(file);
    return fact[0] != '\0';
}

static bool mentions(const char *path, const char *label, const char *word)
{
    char fact[FACT_BYTES];
    return read_fact(fact, path, label) && strstr(fact, word) != NULL;
}

/* 0 if there is none. */
static double read_number(const char *path, const char *label)
{
    char fact[FACT_BYTES];
    return read_fact(fact, path, label) ? strtod(fact, NULL) : 0;
}

#if defined(__OPTIMIZE__) && (defined(__aarch64__) || defined(__x86_64__))

#define CHAIN_ROUNDS 4096
#define CHAIN_LINKS (64 * CHAIN_ROUNDS)
#define EIGHT_TIMES(step) step step step step step step step step
/* NOLINTBEGIN(portability-no-assembler,readability-function-cognitive-complexity) */

/* Each addition waits for the one before, and takes one cycle. */
static double integer_chain_us(void)
{
    const double start = now_us();
    uint64_t sum = (uint64_t)start;
    const uint64_t step = sum | 1U;
    for (size_t i = 0; i < CHAIN_ROUNDS; i++) {
        EIGHT_TIMES(EIGHT_TIMES(sum += step; __asm__ volatile("" : "+r"(sum));))
    }
    return now_us() - start;
}

static double floating_chain_us(void)
{
    const double start = now_us();
    double sum = start;
    for (size_t i = 0; i < CHAIN_ROUNDS; i++) {
        EIGHT_TIMES(EIGHT_TIMES(sum += 0.1;))
    }
    __asm__ volatile("" : : "r"(sum) : "memory");
    return now_us() - start;
}

/* NOLINTEND(portability-no-assembler,readability-function-cognitive-complexity) */

static double fastest(double (*chain)(void))
{
    double least = chain();
    for (size_t i = 0; i < 50; i++) {
        const double us = chain();
        least = us < least ? us : least;
    }
    return least;
}

static double counted_clock_mhz(void)
{
    const double us = fastest(integer_chain_us);
    return us > 0 ? CHAIN_LINKS / us : 0;
}

/*
 * Real cores add two doubles in 2 to 6 cycles. QEMU calls a function for it, even where it models
 * a particular board and so shows that board's device tree.
 */
static bool adds_in_software(void)
{
    return fastest(floating_chain_us) > 8 * fastest(integer_chain_us);
}

#else

static double counted_clock_mhz(void)
{
    return 0;
}

static bool adds_in_software(void)
{
    return false;
}

#endif

static const char *sign_of_emulation(void)
{
    /* Linux has this call, and QEMU's user mode declines to translate it. */
    void *head = NULL;
    size_t length = 0;
    if (syscall(SYS_get_robust_list, 0, &head, &length) != 0 && errno == ENOSYS) {
        return "system calls are translated";
    }
    if (mentions("/proc/cpuinfo", "model name", "QEMU TCG") ||
        mentions("/proc/cpuinfo", "model name", "VirtualApple")) {
        return "the CPU's name says so";
    }
    const char *preloaded = getenv("LD_PRELOAD");
    if (preloaded != NULL && strstr(preloaded, "vgpreload") != NULL) {
        return "Valgrind is running it";
    }
    return adds_in_software() ? "floating point runs in software" : NULL;
}

static void name_cpu(char cpu[FACT_BYTES], const char *architecture)
{
    static const char *const arm_parts[][2] = {
        {"0xd03", "Arm Cortex-A53"}, {"0xd05", "Arm Cortex-A55"}, {"0xd07", "Arm Cortex-A57"},
        {"0xd08", "Arm Cortex-A72"}, {"0xd0b", "Arm Cortex-A76"}, {"0xd42", "Arm Cortex-A78AE"},
    };
    for (size_t i = 0; i < COUNT(arm_parts); i++) {
        if (mentions("/proc/cpuinfo", "CPU implementer", "0x41") &&
            mentions("/proc/cpuinfo", "CPU part", arm_parts[i][0])) {
            keep_printable(cpu, arm_parts[i][1]);
            return;
        }
    }
    if (!read_fact(cpu, "/proc/cpuinfo", "model name")) {
        keep_printable(cpu, architecture);
    }
}

void describe_machine(machine *found, bool said_to_be_emulated)
{
    *found = (machine){.emulator = said_to_be_emulated ? "--emulated" : sign_of_emulation()};
    struct utsname names;
    if (uname(&names) != 0) {
        fail(STATUS_CANNOT_RUN, "uname", strerror(errno));
    }
    char system[sizeof names];
    (void)snprintf(system, sizeof system, "%s %s %s", names.sysname, names.release, names.machine);
    keep_printable(found->system, system);

    if (found->emulator != NULL) {
        keep_printable(found->cpu, names.machine); /* /proc may describe the host */
    } else {
        name_cpu(found->cpu, names.machine);
        /* Counted, since many boards' kernels do not know it. */
        found->clock_mhz = counted_clock_mhz();
    }
    if (!read_fact(found->model, "/sys/firmware/devicetree/base/model", "")) {
        keep_printable(found->model, found->cpu);
    }
}

size_t peak_memory_bytes(void)
{
    /* getrusage is second best: it also counts the process that this one was forked from. */
    double kib = read_number("/proc/self/status", "VmHWM");
    struct rusage usage;
    if (kib <= 0 && getrusage(RUSAGE_SELF, &usage) == 0) {
        kib = (double)usage.ru_maxrss;
    }
    return (size_t)kib * 1024;
}
