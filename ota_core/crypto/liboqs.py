"""The lattice schemes in liboqs-python, bound to the liboqs that pqota bundles.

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
from typing import Any

from ota_core.crypto import pem
from ota_core.crypto.scheme import Algorithm, KeyPair, Verifier, buffered
from ota_core.errors import InvalidInput

_lock = threading.Lock()


def generate(algorithm: Algorithm) -> KeyPair:
    with _scheme(algorithm) as scheme:
        return scheme.generate_keypair(), scheme.export_secret_key()


def split(algorithm: Algorithm, material: bytes) -> KeyPair:
    with _scheme(algorithm) as scheme:
        if len(material) != scheme.length_public_key + scheme.length_secret_key:
            raise InvalidInput(pem.DAMAGED)
        return material[: scheme.length_public_key], material[scheme.length_public_key :]


def sign(algorithm: Algorithm, secret: bytes, message: bytes) -> bytes:
    with _scheme(algorithm, secret) as scheme:
        try:
            return bytes(scheme.sign(message))
        except RuntimeError:
            raise InvalidInput(f"the {algorithm} key is damaged") from None


def verifier(algorithm: Algorithm, raw: bytes) -> Verifier:
    def check(signature: bytes, message: bytes) -> None:
        with _scheme(algorithm) as scheme:
            if not scheme.verify(message, signature, raw):
                raise ValueError("liboqs refuses the signature")

    with _scheme(algorithm) as scheme:
        if len(raw) != scheme.length_public_key:
            raise ValueError("liboqs-python would pad a short key with zeros")
    return Verifier(algorithm, lambda signature, _: buffered(check, signature), ValueError)


def _scheme(algorithm: Algorithm, secret: bytes | None = None) -> Any:
    names = {name.lower(): name for name in load().get_enabled_sig_mechanisms()}
    return load().Signature(names[algorithm.name], secret)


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
