"""The machine that builds the archive: its tools and its cache."""

import importlib.util
import os
import shutil
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[1]
CROSS = "aarch64-linux-gnu-"
KEYRING = Path("/usr/share/keyrings/debian-archive-keyring.gpg")
# Bytecode is tied to a Python version; another one leaves compiling it to the board's Python.
WRITES_BOARD_BYTECODE = sys.implementation.cache_tag == "cpython-311"


class BuildError(Exception):
    """A failure that the message explains."""


def say(message: str) -> None:
    sys.stderr.write(f"{message}\n")


def run(
    *command: str | Path, cwd: Path | None = None, environment: Mapping[str, str] = os.environ
) -> str:
    """Return a command's output, which is shown only if it fails."""
    done = subprocess.run(
        command,
        cwd=cwd,
        env={**environment, "LC_ALL": "C.UTF-8"},
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        check=False,
    )
    if done.returncode != 0:
        shown = " ".join(map(str, command))
        raise BuildError(f"this failed: {shown}\n{done.stdout}{done.stderr}".rstrip())
    return done.stdout


def emulator() -> str | None:
    return shutil.which("qemu-aarch64-static") or shutil.which("qemu-aarch64")


def check_tools() -> None:
    """Name all that is missing, before any slow step starts."""
    programs = {
        f"{CROSS}gcc": "gcc-aarch64-linux-gnu",
        f"{CROSS}readelf": "binutils-aarch64-linux-gnu",
        "cmake": "cmake",
        "make": "make",
        "apt-get": "apt",
        "dpkg-deb": "dpkg",
    }
    missing = {name: package for name, package in programs.items() if not shutil.which(name)}
    if f"{CROSS}gcc" in missing or not _has_static_libc():
        missing["the arm64 C library"] = "libc6-dev-arm64-cross"
    if not KEYRING.exists():
        missing["Debian's signing keys"] = "debian-archive-keyring"
    if importlib.util.find_spec("pip") is None:
        missing["pip"] = "python3-pip"
    if not WRITES_BOARD_BYTECODE and emulator() is None:
        missing["QEMU, since this is not Python 3.11"] = "qemu-user-static"
    if missing:
        raise BuildError(
            f"missing: {'; '.join(missing)}. On Debian or Ubuntu:\n"
            f"    sudo apt install {' '.join(missing.values())}\n"
            "Or build in a container: docker compose run --rm board"
        )


def _has_static_libc() -> bool:
    return Path(run(f"{CROSS}gcc", "-print-file-name=libc.a").strip()).is_absolute()


def cache_folder() -> Path:
    if chosen := os.environ.get("PQOTA_CACHE_DIR"):
        return Path(chosen).resolve() / "board"
    base = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    return Path(base).resolve() / "pqota" / "board"
