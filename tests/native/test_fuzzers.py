"""A short seeded run of each libFuzzer target. native/fuzz/run.sh also makes the long ones."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

from support.requirements import lacking

FUZZ = Path(__file__).parents[2] / "native/fuzz"
RUNS = 2000


@pytest.mark.slow
def test_seeded_run_finds_nothing(tmp_path):
    probe = ["clang", "-fsanitize=fuzzer,address", "-xc", "-", "-o", tmp_path / "probe"]
    source = b"int LLVMFuzzerTestOneInput(void) { return 0; }"
    if not shutil.which("clang") or subprocess.run(probe, input=source, check=False).returncode:
        lacking("libFuzzer: install Debian's clang and libclang-rt-dev")

    command = ["sh", FUZZ / "run.sh", tmp_path, "-seed=1", f"-runs={RUNS}"]
    done = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
    assert done.returncode == 0, done.stderr[-6000:]

    # Each target ran to its end, and its mutations reached code that the corpus does not.
    before = re.findall(r"INITED cov: (\d+)", done.stderr)
    after = re.findall(rf"#{RUNS}\sDONE +cov: (\d+)", done.stderr)
    assert len(after) == len(list(FUZZ.glob("*.c")))
    assert all(int(first) < int(last) for first, last in zip(before, after, strict=True))
