"""`pqota-verify bench` and `selftest` on the emulated board, which has no /proc to consult."""

import json
import subprocess

from pqota.bench import cases
from pqota.bench.results import read_board_run
from support.command import pqota
from support.newhope import NATIVE, build, tool

# As under a whole emulated board, whose own Linux answers every call.
UNDER_LINUX = """
#include "bench.h"
long __wrap_syscall(void) { return 0; }
void print_member(const char *name, const char *text) {}
void *allocate(size_t count, size_t size) { return NULL; }
void fail(int status, const char *subject, const char *problem) { __builtin_trap(); }
int main(void)
{
    machine found;
    describe_machine(&found, false);
    puts(found.emulator != NULL ? found.emulator : "real");
}
"""


def test_every_case_runs_but_no_time_is_reported(board, tmp_path):
    done = board.run("pqota-verify", "bench", "--name", "ZCU102")
    assert "emulated" in done.stderr
    (tmp_path / "board.json").write_text(done.stdout)
    run = read_board_run(tmp_path / "board.json")
    assert (run.basis, run.backend, run.machine.cpu) == ("emulated", "neon", "aarch64")
    assert (run.machine.clock_mhz, run.peak_memory_bytes) == (None, None)
    assert {entry.unit for entry in run.measurements} == {"bytes"}

    options = ("--only", "exchange", "--repetitions", 2, "--import", "board.json")
    shown = pqota("bench", *options, cwd=tmp_path)
    assert "Board 1: ZCU102 (emulated)" in shown.stdout
    assert json.loads((tmp_path / "pqota-out/bench.json").read_text())["runs"][1]["findings"] == []


def test_an_emulated_cpu_is_noticed_when_the_kernel_gives_no_sign(tmp_path, qemu):
    (tmp_path / "main.c").write_text(UNDER_LINUX)
    # Of libcrypto it needs only types' names, so the host's headers serve.
    headers = subprocess.check_output(["cc", "-print-multiarch"], text=True).strip()
    flags = ["-O2", "-static", "-D_XOPEN_SOURCE=700", "-Wl,--wrap=syscall"]
    flags += [f"-I{NATIVE}/tool", f"-idirafter/usr/include/{headers}"]
    sources = [tmp_path / "main.c", NATIVE / "tool/bench_machine.c", NATIVE / "tool/bench_record.c"]
    compiler = tool("aarch64-linux-gnu-gcc", "gcc-aarch64-linux-gnu")
    program = build(compiler, tmp_path / "probe", *flags, *sources)
    verdict = subprocess.check_output([qemu, "-cpu", "cortex-a53", program], text=True)
    assert verdict == "floating point runs in software\n"


def test_selftest_covers_each_back_end_and_the_compact_profile(board):
    rows = {
        tuple(line.split()) for line in board.run("pqota-verify", "selftest").stdout.splitlines()
    }
    for algorithm in cases.PEERS:
        assert {(algorithm.name, name, "ok") for name in ("neon", "portable", "compact")} <= rows
