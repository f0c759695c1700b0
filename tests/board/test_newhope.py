"""NewHope's Cortex-A53 and Cortex-M builds, under emulation."""

import hashlib
import re
import subprocess

import pytest

from support.newhope import LIBRARY, PROGRAM, build, check_known_answers, run_exchanges, tool

# In a C library's place. QEMU's user mode answers Linux system calls.
UNISTD = """
#define STDIN_FILENO 0
#define STDOUT_FILENO 1
typedef int ssize_t;
int read(int file, void *data, unsigned size);
int write(int file, const void *data, unsigned size);
"""
START = r"""
static long call(long number, long a, long b, long c)
{
    register long r0 __asm__("r0") = a, r1 __asm__("r1") = b, r2 __asm__("r2") = c;
    register long r7 __asm__("r7") = number;
    __asm__ volatile("svc 0" : "+r"(r0) : "r"(r1), "r"(r2), "r"(r7) : "memory");
    return r0;
}
int read(int file, void *data, unsigned size) { return call(3, file, (long)data, size); }
int write(int file, const void *data, unsigned size) { return call(4, file, (long)data, size); }
void *memset(volatile char *to, int x, unsigned n) { while (n--) to[n] = x; return (void *)to; }
int main(void);
void _start(void) { call(1, main(), 0, 0); }
"""


def for_cortex_a(core, folder):
    compiler = tool("aarch64-linux-gnu-gcc", "gcc-aarch64-linux-gnu")
    flags = ["-O3", f"-mcpu={core}", "-static"]
    program = build(compiler, folder / "exchanges", *flags, *LIBRARY, PROGRAM)
    return [tool("qemu-aarch64-static", "qemu-user-static"), "-cpu", core, program]


def for_cortex_m(core, folder):
    compiler = tool("arm-none-eabi-gcc", "gcc-arm-none-eabi")
    (folder / "unistd.h").write_text(UNISTD)
    (folder / "start.c").write_text(START)
    # Without libgcc: its helpers, like the divide instructions, do not take constant time.
    flags = ["-O2", f"-mcpu={core}", "-mthumb", "-ffreestanding", "-nostdlib", f"-I{folder}"]
    program = build(compiler, folder / "exchanges", *flags, *LIBRARY, PROGRAM, folder / "start.c")
    listing = subprocess.check_output(["arm-none-eabi-objdump", "-d", program], text=True)
    assert "<newhope_compress>:" in listing
    assert not re.search(r"\t[su]div", listing)
    # QEMU 7.2's user mode cannot start an M-profile core. This one runs the same Thumb-2 code.
    return [tool("qemu-arm-static", "qemu-user-static"), "-cpu", "cortex-a15", program]


@pytest.fixture(scope="module", params=["cortex-a53", "cortex-m4", "cortex-m7"])
def emulated(request, tmp_path_factory):
    make = for_cortex_a if request.param == "cortex-a53" else for_cortex_m
    return make(request.param, tmp_path_factory.mktemp("newhope"))


def test_known_answers(emulated):
    check_known_answers(emulated)


def test_secrets_do_not_change_the_path_through_the_code(emulated, tmp_path):
    def path_taken(d, z_and_r):
        log = tmp_path / "blocks"
        command = [emulated[0], "-d", "exec,nochain", "-D", log, *emulated[1:]]
        assert run_exchanges(command, [("newhope-512-cca", d + z_and_r)]).returncode == 0
        addresses = re.findall(rb"\[\w+/(\w+)/", log.read_bytes())
        log.unlink()
        assert len(addresses) > 10_000
        return hashlib.sha256(b"".join(addresses)).digest()

    first = path_taken(bytes(32), bytes(64))
    assert path_taken(bytes(32), bytes(range(64))) == first
    # The control: d also gives the public seed, whose rejection sampling does branch.
    assert path_taken(bytes(range(32)), bytes(64)) != first
