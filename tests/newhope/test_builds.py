"""Sanitizers, and constant time: Valgrind reports each branch and address that a secret decides."""

import random
import re
import subprocess

import pytest

from support.newhope import (
    LIBRARY,
    NATIVE,
    PROGRAM,
    VARIANTS,
    build,
    check_known_answers,
    run_exchanges,
    tool,
)

pytestmark = pytest.mark.slow

LEAKED = 99
BRANCH, ADDRESS = "Conditional jump or move depends on", "Use of uninitialised value"


def memcheck(folder, compiler, level, sources=LIBRARY):
    valgrind = tool("valgrind", "valgrind")
    flags = [level, "-DNEWHOPE_MEMCHECK", *sources, PROGRAM]
    program = build(tool(compiler, compiler), folder / "exchanges", *flags)
    requests = [(variant, random.Random(variant).randbytes(96)) for variant in VARIANTS]
    return run_exchanges([valgrind, "-q", f"--error-exitcode={LEAKED}", program], requests)


def test_clean_under_sanitizers(tmp_path):
    flags = ["-O1", "-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
    check_known_answers([build(tool("gcc", "gcc"), tmp_path / "a", *flags, *LIBRARY, PROGRAM)])


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_no_branch_or_address_depends_on_a_secret(tmp_path, compiler):
    done = memcheck(tmp_path, compiler, "-O3")  # as shipped
    assert (done.returncode, done.stderr.decode()) == (0, "")
    assert len(done.stdout) == 20352 + 4 * 96  # all four exchanges ran to their end

    # Valgrind does not watch for these, whose time depends on their operands.
    listing = subprocess.check_output(["objdump", "-d", tmp_path / "exchanges"], text=True)
    assert "<newhope_compress>:" in listing
    assert not re.search(r"\t[isu]?div", listing)


@pytest.mark.parametrize(
    ("name", "sound", "leaky", "complaint"),
    [
        ("kem.c", "key[i] ^= (uint8_t)(rejected &", "if (rejected) key[i] ^= (0xFF &", BRANCH),
        ("coding.c", "(bit * HALF_Q)", "(const uint16_t[]){0, HALF_Q}[bit]", ADDRESS),
    ],
    ids=["branch", "table"],
)
def test_the_check_catches_a_planted_leak(tmp_path, name, sound, leaky, complaint):
    original = NATIVE / "newhope" / name
    assert original.read_text().count(sound) == 1
    (tmp_path / name).write_text(original.read_text().replace(sound, leaky))
    sources = [tmp_path / name if source == original else source for source in LIBRARY]
    done = memcheck(tmp_path, "gcc", "-O0", sources)
    assert done.returncode == LEAKED
    assert complaint in done.stderr.decode()
