/* Measures how deep a call goes: paint the unused stack, make the call, and look for the paint. */
#ifndef PQOTA_STACK_PROBE_H
#define PQOTA_STACK_PROBE_H

#include <stddef.h>
#include <stdint.h>

#define STACK_PROBE_WORDS ((size_t)32 * 1024)
#define STACK_PAINT 0xA5C3E187U

/* NOLINTBEGIN(clang-analyzer-core.StackAddressEscape,performance-no-int-to-ptr): the method */

/* Returns the lowest address painted. The stack must grow downwards. */
__attribute__((noinline)) static uintptr_t stack_paint(void)
{
    volatile uint32_t below[STACK_PROBE_WORDS];
    for (size_t i = 0; i < STACK_PROBE_WORDS; i++) {
        below[i] = STACK_PAINT;
    }
    volatile uintptr_t lowest = 0; /* or a compiler may return null for a dead address */
    lowest = (uintptr_t)below;
    return lowest;
}

/* Call it from the function that painted. */
__attribute__((no_sanitize_address)) static size_t stack_used_since(uintptr_t painted)
{
    const volatile uint32_t *below = (const volatile uint32_t *)painted;
    size_t untouched = 0;
    while (untouched < STACK_PROBE_WORDS && below[untouched] == STACK_PAINT) {
        untouched++;
    }
    return (STACK_PROBE_WORDS - untouched) * sizeof *below;
}

/* NOLINTEND(clang-analyzer-core.StackAddressEscape,performance-no-int-to-ptr) */

#endif
