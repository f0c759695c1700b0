"""Imports liboqs-python, bound to the liboqs that pqota bundles.

A plain `import oqs` prefers a system liboqs, clones and builds one if it finds none, logs to
stdout and warns about the version. `load` prevents all four.
"""

import ctypes
import ctypes.util
import importlib
import logging
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib.resources import files
from types import ModuleType

_lock = threading.Lock()


def load() -> ModuleType:
    """Return the `oqs` module. Raise ImportError if it cannot use the bundled liboqs."""
    with _lock:
        return _import_oqs()


@cache
def _import_oqs() -> ModuleType:
    path = _library_path()
    # Once this has worked, liboqs-python's own attempt cannot fail and fall back to cloning.
    try:
        ctypes.CDLL(path)
    except OSError as error:
        raise ImportError(
            f"the liboqs bundled with pqota cannot be loaded ({error}); reinstall pqota"
        ) from error

    with _found_at(path), _silenced():
        oqs = importlib.import_module("oqs")
    bound = oqs.native()._name  # noqa: SLF001 (documented, despite the underscore)
    if bound != path:
        raise ImportError(
            f"oqs is already bound to {bound}; call ota_core.crypto.liboqs.load() first"
        )
    return oqs


def _library_path() -> str:
    return str(files("ota_core") / "_liboqs" / "liboqs.so")


@contextmanager
def _found_at(path: str) -> Iterator[None]:
    """Answer liboqs-python's search for a system library, which outranks OQS_INSTALL_PATH."""
    original = ctypes.util.find_library

    def find_library(name: str) -> str | None:
        return path if name in ("oqs", "liboqs") else original(name)

    ctypes.util.find_library = find_library
    try:
        yield
    finally:
        ctypes.util.find_library = original


@contextmanager
def _silenced() -> Iterator[None]:
    logger = logging.getLogger("oqs.oqs")
    level, handlers, disabled = logger.level, list(logger.handlers), logger.disabled
    logger.disabled = True
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", message="liboqs version", category=UserWarning)
            yield
    finally:
        logger.setLevel(level)
        logger.handlers[:] = handlers
        logger.disabled = disabled
