"""The archive's own CPython, dynamic loader and libraries."""

import re
import shutil
import sys
from pathlib import Path

from host import CROSS, WRITES_BOARD_BYTECODE, BuildError, emulator, run

LOADER = "ld-linux-aarch64.so.1"
STDLIB = "lib/python3.11"
DEPENDENCIES = "lib/dependencies"
AGENT = "lib/agent"

# Developer tools, databases, terminals, audio, and whatever would need one more library.
_UNUSED_MODULES = """
    __phello__ __pycache__ aifc.py antigravity.py config-3.11-* curses dbm distutils doctest.py
    ensurepip EXTERNALLY-MANAGED idlelib imaplib.py lib2to3 mailbox.py nntplib.py pdb.py poplib.py
    pydoc.py pydoc_data sitecustomize.py smtpd.py sqlite3 telnetlib.py test tkinter turtle.py
    turtledemo unittest venv wsgiref xml xmlrpc
    _bz2.* _codecs_* _crypt.* _ctypes_test.* _curses* _dbm.* _lzma.* _sqlite3.* _test* _uuid.* _xx*
    audioop.* nis.* ossaudiodev.* readline.* xxlimited*
"""


def copy_python(sysroot: Path, tree: Path) -> None:
    unused = shutil.ignore_patterns(*_UNUSED_MODULES.split())
    shutil.copytree(sysroot / "usr/lib/python3.11", tree / STDLIB, ignore=unused)
    (tree / "libexec").mkdir()
    shutil.copy(sysroot / "usr/bin/python3.11", tree / "libexec/python")
    # With this file, Python searches these folders and no others, and never imports `site`.
    folders = (STDLIB, f"{STDLIB}/lib-dynload", AGENT, DEPENDENCIES)
    (tree / "libexec/python._pth").write_text("".join(f"../{folder}\n" for folder in folders))


def copy_libraries(sysroot: Path, tree: Path) -> None:
    """Copy all that the binaries link to, so that the loader never turns to the board's."""
    folders = [sysroot / "lib/aarch64-linux-gnu", sysroot / "usr/lib/aarch64-linux-gnu"]
    pending = [tree / "libexec/python", *tree.rglob("*.so*")]
    present = {binary.name for binary in pending}
    while pending:
        binary = pending.pop()
        needed = re.findall(r"\(NEEDED\).*\[(.+)\]", run(f"{CROSS}readelf", "--dynamic", binary))
        for name in set(needed) - present:
            found = [folder / name for folder in folders if (folder / name).exists()]
            if not found:
                raise BuildError(f"{binary.name} needs {name}: add its package to sysroot.py")
            pending.append(Path(shutil.copy(found[0], tree / "lib" / name)))
            present.add(name)


def byte_compile(tree: Path) -> None:
    """The board may be read-only. Only the agent keeps its source, for tracebacks and audits."""
    python: list[str | Path] = [sys.executable]
    if not WRITES_BOARD_BYTECODE:
        python = [str(emulator()), tree / "lib" / LOADER]
        python += ["--library-path", "$ORIGIN/../lib", tree / "libexec/python"]
    # By hash, since unpacking may not keep file times.
    compileall = [*python, "-IB", "-m", "compileall", "-q", "--invalidation-mode=checked-hash"]
    run(*compileall, AGENT, cwd=tree)
    run(*compileall, "-b", STDLIB, DEPENDENCIES, cwd=tree)
    for folder in (STDLIB, DEPENDENCIES):
        for pattern in ("*.py", "*.pyi", "*.h"):
            for source in list((tree / folder).rglob(pattern)):
                source.unlink()
