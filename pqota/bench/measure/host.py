"""This machine, and the versions of everything that is timed on it."""

import platform
import ssl
from importlib.metadata import version
from pathlib import Path

from cryptography.hazmat.backends.openssl import backend as cryptography_openssl

from ota_core import _native
from ota_core.crypto import liboqs
from ota_core.errors import Unavailable
from pqota.bench.results import Machine

_OQS_CPU_EXT_AVX2 = 4  # in liboqs's OQS_CPU_EXT


def describe() -> Machine:
    lines = (line.partition(":") for line in _read("/proc/cpuinfo").splitlines())
    cpuinfo = {name.strip(): value.strip() for name, _, value in lines}
    cpu = cpuinfo.get("model name") or platform.processor() or platform.machine()
    kernel = _read("/proc/sys/kernel/arch") or platform.machine()
    if kernel != platform.machine() or "VirtualApple" in cpu or "QEMU TCG" in cpu:
        raise Unavailable(
            f"this {platform.machine()} Python is emulated, so its times would mean nothing; "
            "install pqota for the machine's own architecture"
        )
    return Machine(
        name="This machine",
        cpu=cpu,
        clock_mhz=_clock_mhz(cpuinfo),
        system=f"{platform.system()} {platform.release()} {platform.machine()}",
        emulator=None,
    )


def backend() -> str:
    return _native.backend()


def versions() -> dict[str, str]:
    oqs = liboqs.load()
    has_avx2 = oqs.native().OQS_CPU_has_extension(_OQS_CPU_EXT_AVX2)
    return {
        "pqota": version("pqota"),
        "liboqs": oqs.oqs_version() + (" (AVX2)" if has_avx2 else ""),
        "OpenSSL for signatures and key establishment": (
            cryptography_openssl.openssl_version_text().split()[1]
        ),
        "OpenSSL for hashes": ssl.OPENSSL_VERSION.split()[1],
        "cryptography": version("cryptography"),
        "Python": platform.python_version(),
    }


def _clock_mhz(cpuinfo: dict[str, str]) -> float | None:
    khz = _read("/sys/devices/system/cpu/cpu0/cpufreq/scaling_max_freq")
    try:
        return (int(khz) / 1000 if khz else float(cpuinfo["cpu MHz"])) or None
    except (KeyError, ValueError):
        return None


def _read(path: str) -> str:
    try:
        return Path(path).read_text(errors="replace").strip()
    except OSError:
        return ""
