/*
 * The board archive's bin/pqota-vehicle. Linked statically, it starts the archive's own dynamic
 * loader on the archive's own Python, so it needs no shell, libc or Python from the board.
 */

#include <errno.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

#define STATUS_CANNOT_RUN 3

extern char **environ;

static char run_agent[] = "import sys; sys.argv[0] = 'pqota-vehicle'; "
                          "from vehicle_client.cli import main; sys.exit(main())";

static _Noreturn void fail(const char *what)
{
    (void)fprintf(stderr, "pqota-vehicle: %s: %s\n", what, strerror(errno));
    exit(STATUS_CANNOT_RUN);
}

/* The folder that holds this program, through any symbolic links, with or without /proc. */
static void find_own_folder(char folder[PATH_MAX])
{
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): the kernel passes this pointer as a number. */
    const char *started_as = (const char *)getauxval(AT_EXECFN);
    if (realpath("/proc/self/exe", folder) == NULL && realpath(started_as, folder) == NULL) {
        fail("cannot find its own folder");
    }
    char *last_slash = strrchr(folder, '/');
    if (last_slash != NULL) {
        *last_slash = '\0';
    }
}

static bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

/* These are meant for the board's loader and Python, and would mix its libraries with ours. */
static void drop_foreign_settings(void)
{
    char **kept = environ;
    for (char **entry = environ; *entry != NULL; entry++) {
        if (!starts_with(*entry, "LD_") && !starts_with(*entry, "PYTHON")) {
            *kept++ = *entry;
        }
    }
    *kept = NULL;
}

int main(int count, char **words)
{
    char folder[PATH_MAX];
    char loader[PATH_MAX + 32];
    char python[PATH_MAX + 32];
    find_own_folder(folder);
    (void)snprintf(loader, sizeof loader, "%s/../lib/ld-linux-aarch64.so.1", folder);
    (void)snprintf(python, sizeof python, "%s/../libexec/python", folder);
    drop_foreign_settings();

    /* Options, not variables, so that the hooks which the agent starts inherit none of this. */
    char *const start[] = {
        getenv("PQOTA_EMULATOR"),
        loader,
        "--inhibit-cache",
        "--library-path",
        "$ORIGIN/../lib", /* left to the loader, which would split a real path at ':' */
        python,
        "-IBXutf8",
        "-c",
        run_agent,
    };
    const size_t fixed = sizeof start / sizeof start[0];
    char **command = (char **)calloc(fixed + (size_t)count + 1, sizeof *command);
    if (command == NULL) {
        fail("calloc");
    }
    for (size_t i = 0; i < fixed; i++) {
        command[i] = start[i];
    }
    for (size_t i = 1; i < (size_t)count; i++) {
        command[fixed + i - 1] = words[i];
    }

    execv(loader, command + 1);
    /* Under qemu-user without binfmt_misc, the kernel cannot start the loader. A board can. */
    if (errno == ENOEXEC && command[0] != NULL) {
        execv(command[0], command);
        fail(command[0]);
    }
    fail(loader);
}
