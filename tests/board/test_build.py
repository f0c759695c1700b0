"""What the archive holds, and the other ways to build."""

import os
import re
import shutil
import subprocess
import sys
from importlib.metadata import distributions
from pathlib import Path

import pytest

from support.requirements import lacking

CHECKOUT = Path(__file__).parents[2]


def canonical(name):
    return re.sub(r"[-_.]+", "-", name).lower()


@pytest.fixture(scope="module")
def dependencies(unpacked):
    return list(distributions(path=[str(unpacked / "lib/dependencies")]))


def test_archive_holds_the_agents_dependencies_alone_as_pinned(dependencies):
    pins = re.findall(
        r"^(\S+)==(\S+)", (CHECKOUT / "requirements/constraints.txt").read_text(), re.M
    )
    shipped = {canonical(package.name): package.version for package in dependencies}
    assert shipped.items() <= {(canonical(name), version) for name, version in pins}
    assert shipped.keys() == {
        *("cryptography", "cffi", "pycparser"),
        *("pydantic", "pydantic-core", "annotated-types", "typing-extensions", "typing-inspection"),
        *("tuf", "securesystemslib", "urllib3"),
    }


def test_archive_holds_no_liboqs_test_keys_or_controls(unpacked):
    agent = unpacked / "lib/agent"
    packages = {path.name for path in agent.iterdir() if path.suffix != ".dist-info"}
    assert packages == {"ota_core", "vehicle_client"}
    banned = re.compile(r"oqs|keygen|test_keys|simulation|\.pem$")
    assert [path for path in agent.rglob("*") if banned.search(path.name)] == []


def test_archive_holds_the_checkouts_agent(unpacked):
    agent = unpacked / "lib/agent"
    sources = [path.relative_to(agent) for path in agent.rglob("*.py")]
    assert Path("vehicle_client/primary/update.py") in sources
    stale = [s for s in sources if (agent / s).read_bytes() != (CHECKOUT / s).read_bytes()]
    assert stale == [], "run `make board` again"


def test_everything_listed_has_its_licence(unpacked, dependencies):
    listed = {line.split()[0] for line in (unpacked / "VERSIONS").read_text().splitlines()}
    assert listed >= {"libc6", "libssl3", *(package.name for package in dependencies)}
    notices = {path.name.removesuffix(".txt") for path in (unpacked / "licenses").iterdir()}
    assert listed <= notices


def test_build_names_the_tools_that_are_missing(tmp_path):
    command = [sys.executable, CHECKOUT / "board/build.py", "--out", tmp_path / "out.tar.gz"]
    done = subprocess.run(command, env={"PATH": tmp_path}, capture_output=True, text=True)
    assert done.returncode == 3
    assert re.search(r"sudo apt install gcc-aarch64-linux-gnu .*cmake", done.stderr)
    assert list(tmp_path.iterdir()) == []


def test_toolchain_file_takes_an_sdks_compiler_and_flags(tmp_path):
    for tool in ("aarch64-linux-gnu-gcc", "cmake", "readelf"):
        if shutil.which(tool) is None:
            lacking(f"{tool} is not installed")
    # What an environment-setup script exports, with Debian's compiler in the SDK's place.
    sdk = {
        "SDKTARGETSYSROOT": "/",
        "CC": "aarch64-linux-gnu-gcc -mcpu=cortex-a72.cortex-a53 --sysroot=/",
        "CFLAGS": "-O2 -frecord-gcc-switches",
    }
    toolchain = CHECKOUT / "native/toolchains/cortex-a53.cmake"
    configure = ["-S", CHECKOUT / "native", "-B", tmp_path, "--toolchain", toolchain]
    subprocess.run(["cmake", *configure, "-DPQOTA_PYTHON=OFF"], env=os.environ | sdk, check=True)
    subprocess.run(["cmake", "--build", tmp_path], check=True)

    dump = ["readelf", "--string-dump=.GCC.command.line", tmp_path / "libpqota.a"]
    switches = subprocess.check_output(dump, text=True)
    assert set(re.findall(r"-mcpu=(\S+)", switches)) == {"cortex-a72.cortex-a53"}
