"""The agent's dependencies, as arm64 wheels at the pinned versions."""

import hashlib
import shutil
import sys
import zipfile
from importlib.metadata import distributions
from pathlib import Path

from host import CHECKOUT, BuildError, run

NEEDED = ("cryptography", "pydantic", "securesystemslib", "tuf", "urllib3")
PINS = CHECKOUT / "requirements" / "constraints.txt"
# Debian 12 has glibc 2.36, and pip does not count down from one tag by itself.
PLATFORMS = ["manylinux2014_aarch64", *(f"manylinux_2_{n}_aarch64" for n in range(17, 37))]


def fetch(cache: Path) -> list[Path]:
    request = [*NEEDED, "--python-version=3.11", "--implementation=cp", "--only-binary=:all:"]
    request += [f"--platform={platform}" for platform in PLATFORMS]
    key = hashlib.sha256(repr(request).encode() + PINS.read_bytes()).hexdigest()[:16]
    folder = cache / f"wheels-{key}"
    if not folder.exists():
        draft = cache / "wheels-draft"
        shutil.rmtree(draft, ignore_errors=True)
        pip = (sys.executable, "-m", "pip", "--disable-pip-version-check")
        run(*pip, "download", *request, "--constraint", PINS, "--dest", draft)
        draft.rename(folder)
    return sorted(folder.glob("*.whl"))


def unpack(wheels: list[Path], folder: Path) -> None:
    for wheel in wheels:
        with zipfile.ZipFile(wheel) as archive:
            archive.extractall(folder)


def copy_notices(folder: Path, out: Path) -> list[str]:
    """Copy each package's licences, and return a line about each."""
    lines = []
    for package in distributions(path=[str(folder)]):
        files = [file for file in package.files or () if file.parts[0].endswith(".dist-info")]
        notices = [file for file in files if "LICENSE" in file.name or "sboms" in file.parts]
        if not notices:
            raise BuildError(f"the wheel of {package.name} holds no licence")
        (out / package.name).mkdir()
        for notice in notices:
            shutil.copyfile(folder / notice, out / package.name / notice.name)
        lines.append(f"{package.name} {package.version}, from its wheel")
    return sorted(lines)
