"""`pqota-verify bench`, under the sanitizers."""

from itertools import product

import pytest

from pqota.bench import cases
from pqota.bench.findings import findings
from pqota.bench.results import read_board_run


def test_it_times_the_same_cases_as_pqota_bench(run_tool, tmp_path, back_ends):
    done = run_tool("bench", "--repetitions=2", "--name", 'Büro "7"\\')
    assert done.returncode == 0, done.stderr
    (tmp_path / "board.json").write_text(done.stdout)
    run = read_board_run(tmp_path / "board.json")
    assert (run.machine.name, run.backend) == ('Büro "7"\\', back_ends[0])
    assert (run.basis, run.repetitions) == ("measured", 2)
    assert run.machine.clock_mhz
    assert run.peak_memory_bytes

    experiments = [cases.experiment(*pair) for pair in product(cases.IMAGE_BYTES, cases.MODES)]
    exchanges = [name for name in cases.EXCHANGES if not name.startswith("ml-kem")]
    expected = [
        product(["experiments"], cases.EXPERIMENTS, experiments, ["total", "hashing", "signature"]),
        product(["peers"], cases.PEERS, ["prepared", "cold", "portable", "compact"], ["time"]),
        *(product(["packages"], [a], [mode], ["check", "hash"]) for a, mode in cases.PACKAGES),
        product(["boot"], cases.BOOT, cases.BOOT_IMAGE_BYTES, ["install", "boot"]),
        product(["exchange"], exchanges, ["kem"], [*cases.STEPS, "total"]),
    ]
    timed = {entry.key for entry in run.measurements if entry.unit == "us"}
    assert timed == {tuple(map(str, key)) for keys in expected for key in keys}
    assert len(findings(run)) == 10  # all but the one on signature sizes


def test_it_prints_nothing_if_a_verification_fails(build_tool, run_tool, tmp_path):
    source = tmp_path / "broken.c"
    source.write_text("int __wrap_EVP_DigestVerifyFinal(void) { return 0; }\n")
    broken = build_tool("broken-bench", source, "-Wl,--wrap=EVP_DigestVerifyFinal")
    done = run_tool("bench", program=broken)
    assert (done.returncode, done.stdout) == (1, "")
    assert "rsa-3072: a built-in case went wrong" in done.stderr


@pytest.mark.parametrize(
    ("arguments", "problem"),
    [
        (["--repetitions", "1"], "from 2 to 5000"),
        (["--repetitions", "5001"], "from 2 to 5000"),
        (["--repetitions", "3x"], "from 2 to 5000"),
        (["--repetitions"], "needs a value"),
        (["--repetitions", "3", "--full"], "cannot go with --full"),
        (["--name", "a\nb"], "printable text"),
        (["--fast"], "no such option"),
        (["--key", "a.pub"], "bench: No such file"),  # a package of that name
    ],
)
def test_bad_usage(run_tool, arguments, problem):
    done = run_tool("bench", *arguments)
    assert (done.returncode, done.stdout) == (2, "")
    assert problem in done.stderr
