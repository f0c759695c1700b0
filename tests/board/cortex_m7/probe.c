/* A program small enough to work out on paper, for testing the emulator and the injector. */

#include <stdint.h>

volatile uint32_t verdict;

/* Leaves PQOTA_OK in `verdict`, in 24 instructions and 64 bytes of stack. */
__attribute__((naked, aligned(1024))) void run(void)
{
    __asm__("    mrs   r0, primask      \n" /* 0, and only on an M-profile core */
            "    sub   sp, #64          \n"
            "    movs  r1, #3           \n"
            "step_add:                  \n"
            "    add.w r0, r0, #1       \n"
            "    subs  r1, #1           \n"
            "    bne   step_add         \n"
            "    cmp   r0, #3           \n"
            "    b     step_it          \n" /* the flags have to survive a snapshot */
            "    .org  1020             \n" /* and the IT crosses one of Unicorn's pages */
            "step_it:                   \n"
            "    itte  eq               \n"
            "    addeq r0, #16          \n"
            "step_governed:             \n"
            "    addeq r0, #32          \n"
            "    addne r0, #64          \n"
            "    ldr   r1, =0x5AC3A53C - 51 \n"
            "    add   r0, r1           \n"
            "    ldr   r1, =verdict     \n"
            "    str   r0, [r1]         \n"
            "step_release:              \n"
            "    add   sp, #64          \n"
            "step_return:               \n"
            "    bx    lr               \n"
            "    .ltorg                 \n");
}

/* The emulator loads a job whatever the program. */
const char pqota_probe = 0;
