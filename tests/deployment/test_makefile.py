"""What `make` says on a machine that lacks a tool."""

import shutil
import subprocess
import sys

import pytest

from support.requirements import lacking


@pytest.fixture
def tools(tmp_path):
    """A folder to use as the whole PATH. It holds all that the check asks for."""
    folder = tmp_path / "bin"
    folder.mkdir()
    for name in ("make", "sh", "cc"):
        (folder / name).symlink_to(shutil.which(name) or lacking(f"{name} is not installed"))
    script(folder / "python3", f'exec "{sys.executable}" "$@"')
    # The real cargo may be rustup's, which needs the real HOME.
    script(folder / "cargo", "echo cargo 1.80.0")
    return folder


def script(path, body):
    path.unlink(missing_ok=True)
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)


def spoil_python(tools, statement):
    """Make python3 run `statement` before the code in `python3 -I -c CODE`."""
    script(tools / "python3", f'exec "{sys.executable}" -I -c "import sys; {statement}; $3"')


def run(checkout, tools, *command):
    environment = {"PATH": str(tools), "HOME": str(tools.parent)}
    return subprocess.run(command, cwd=checkout, env=environment, capture_output=True, text=True)


def complaints(checkout, tools, target="demo"):
    """Each thing that `make` says is missing, with the first way to install it."""
    done = run(checkout, tools, "make", target)
    assert done.returncode != 0
    assert not (checkout / ".venv").exists(), "the check must come before any set-up"
    lines = done.stderr.splitlines()
    return [
        f"{line} {lines[index + 1].strip()}"
        for index, line in enumerate(lines)
        if line.startswith("pqota needs")
    ]


def test_a_complete_machine_passes(checkout, tools):
    done = run(checkout, tools, "sh", "scripts/check_tools.sh")
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize("target", ["demo", "test"])
@pytest.mark.parametrize(
    ("tool", "named", "package"),
    [("python3", "Python 3.11", "python3"), ("cc", "C compiler", "gcc"), ("cargo",) * 3],
)
def test_a_missing_tool_is_named(checkout, tools, target, tool, named, package):
    (tools / tool).unlink()
    (complaint,) = complaints(checkout, tools, target)
    assert named in complaint
    assert f"apt install {package}" in complaint


@pytest.mark.parametrize(
    ("statement", "advice"),
    [
        ("sys.version_info = (3, 10, 12)", "Python 3.11 or later"),
        ("sys.modules['ensurepip'] = None", "apt install python3-venv"),
        ("import sysconfig; sysconfig.get_path = lambda _: '/absent'", "apt install python3-dev"),
    ],
    ids=["too-old", "no-venv", "no-headers"],
)
def test_an_unfit_python_is_explained(checkout, tools, statement, advice):
    spoil_python(tools, statement)
    (complaint,) = complaints(checkout, tools)
    assert advice in complaint


def test_rustup_without_a_toolchain_is_no_cargo(checkout, tools):
    script(tools / "cargo", "exit 1")
    (complaint,) = complaints(checkout, tools)
    assert "cargo" in complaint


def test_everything_missing_is_named_at_once(checkout, tools):
    for tool in ("python3", "cc", "cargo"):
        (tools / tool).unlink()
    assert len(complaints(checkout, tools)) == 3
