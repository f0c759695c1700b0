"""What pqota runs on, for `--version` and for every run's results."""

import platform
import re
import ssl
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

from cryptography.hazmat.backends.openssl import backend as openssl

from ota_core import _native
from ota_core.crypto import liboqs
from ota_core.io.clock import wall_clock
from pqota.results.models import Results, RunResult


def tool_versions() -> dict[str, str]:
    try:
        oqs = liboqs.load().oqs_version()
    except ImportError:  # only Falcon and Dilithium keys need it
        oqs = "not available"
    return {
        "liboqs": oqs,
        "OpenSSL for signatures": openssl.openssl_version_text().split()[1],
        "OpenSSL for hashes": ssl.OPENSSL_VERSION.split()[1],
        "cryptography": version("cryptography"),
        "python-tuf": version("tuf"),
        "Python": platform.python_version(),
    }


def results_of(runs: list[RunResult], deployment: str) -> Results:
    return Results(
        pqota=version("pqota"),
        native_backend=_native.backend(),
        deployment=deployment,
        finished=wall_clock(),
        host=_host(),
        tools=tool_versions(),
        runs=runs,
    )


def _host() -> str:
    processor = platform.machine()
    with suppress(OSError):
        if model := re.search(r"model name\s*: (.+)", Path("/proc/cpuinfo").read_text()):
            processor = f"{model[1]} ({processor})"
    return f"{processor}, {platform.system()} {platform.release()}"
