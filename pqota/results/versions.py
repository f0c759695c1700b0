"""What pqota runs on, for `--version` and for every run's results."""

import platform
import ssl
from importlib.metadata import version

from cryptography.hazmat.backends.openssl import backend as openssl

from ota_core.crypto import liboqs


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
