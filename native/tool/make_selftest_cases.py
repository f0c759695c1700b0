"""Write selftest_cases.c afresh: a small package for each algorithm, signed by pqota's signer.

Run it with pqota installed, after a change to the algorithm table or the package format.
"""

import base64
import tempfile
import textwrap
from pathlib import Path

from ota_core.crypto.algorithms import ALGORITHMS, DEFAULT_SUITE, Suite
from ota_core.keys.public_test_keys import simulation_key
from ota_core.package.layout import DigestMode
from ota_core.package.signing import write_package

# Longer than a block of SHA-512 or SHAKE-256.
IMAGE = bytes(range(200))

HEAD = """\
/* Written by make_selftest_cases.py. These keys are for the self-test only: never trust them. */

#include "tool.h"

#pragma GCC diagnostic ignored "-Woverlength-strings"

/* clang-format off */
/* NOLINTBEGIN(bugprone-suspicious-missing-comma) */
const selftest_case selftest_cases[] = {
"""
TAIL = """\
};
/* NOLINTEND(bugprone-suspicious-missing-comma) */

const size_t selftest_case_count = COUNT(selftest_cases);
"""


def literal(text: str) -> str:
    escaped = text.replace("\n", "|")  # one character, so that wrapping cannot split it
    lines = textwrap.wrap(escaped, 88, break_on_hyphens=False, drop_whitespace=False)
    return "\n      ".join('"' + line.replace("|", "\\n") + '"' for line in lines)


def encoded(data: bytes) -> str:
    return literal(base64.b64encode(data).decode())


def case(suite: str, digest: DigestMode | None, folder: Path) -> str:
    keys = [simulation_key(algorithm, 0) for algorithm in Suite.parse(suite).algorithms]
    image, package = folder / "image", folder / "package"
    image.write_bytes(IMAGE)
    write_package(image, package, keys, hardware_id="selftest", release=1, digest=digest)
    key_files = ",\n      ".join(literal(key.public.to_pem()) for key in keys)
    return f'    {{"{suite}",\n     {{{key_files}}},\n      {encoded(package.read_bytes())}}},\n'


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        # Their default digest modes cover the three SHA-2s; the hybrid covers `none`.
        cases = [case(algorithm.name, None, Path(folder)) for algorithm in ALGORITHMS]
        cases.append(case(DEFAULT_SUITE, DigestMode.NONE, Path(folder)))
    Path(__file__).with_name("selftest_cases.c").write_text(HEAD + "".join(cases) + TAIL)


if __name__ == "__main__":
    main()
