"""The programs of CMakeLists.txt, built for the Cortex-M7."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
from native.conftest import expect, liboqs_accepts, openssl_accepts, signed

from support.requirements import lacking

from .emulator import Program

__all__ = ["expect", "liboqs_accepts", "openssl_accepts", "signed"]

PROGRAMS = ("hardened", "unhardened", "portable", "probe")
HERE = Path(__file__).parent
TOOLCHAIN = HERE.parents[2] / "native/toolchains/cortex-m7.cmake"


@pytest.fixture(scope="session")
def programs(tmp_path_factory):
    """`hardened` is the compact verifier; `unhardened` and `portable` are its controls."""
    if shutil.which("arm-none-eabi-gcc") is None:
        lacking("arm-none-eabi-gcc: install Debian's gcc-arm-none-eabi")
    if shutil.which("cmake") is None:
        lacking("cmake")
    build = tmp_path_factory.mktemp("cortex-m7")
    environment = {k: v for k, v in os.environ.items() if k not in ("CC", "CFLAGS", "LDFLAGS")}
    for step in (
        ["-S", HERE, "-B", build, "--toolchain", TOOLCHAIN, "-DCMAKE_BUILD_TYPE=Release"],
        ["--build", build],
    ):
        done = subprocess.run(["cmake", *step], capture_output=True, text=True, env=environment)
        assert done.returncode == 0, done.stdout + done.stderr
    return {name: Program(build / name) for name in PROGRAMS}
