"""A source tree, built as a wheel and installed apart from the pqota under test."""

import subprocess
import sys
from importlib.metadata import distribution


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def install(source, folder, *build_options):
    """Make `folder` an environment that holds the wheel, and return its site-packages."""
    pip, offline = [sys.executable, "-m", "pip"], ["--no-index", "--no-deps"]
    run(*pip, "wheel", *offline, "--no-build-isolation", *build_options, "-w", folder, source)
    run(sys.executable, "-m", "venv", "--without-pip", folder)
    run(*pip, "--python", folder / "bin/python", "install", *offline, *folder.glob("*.whl"))

    # Borrow this environment's packages instead of downloading them again. Its editable pqota
    # stays out of reach, because the .pth files of a folder added this way are not read.
    (packages,) = folder.glob("lib/python*/site-packages")
    (packages / "borrowed.pth").write_text(str(distribution("pydantic").locate_file("")))
    return packages
