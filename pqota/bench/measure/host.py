"""This machine, and the versions of everything that is timed on it."""

import platform
from importlib.metadata import version
from pathlib import Path

from ota_core.crypto import liboqs
from ota_core.errors import Unavailable
from pqota.bench.results import Machine
from pqota.results.versions import tool_versions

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


def versions() -> dict[str, str]:
    has_avx2 = liboqs.load().native().OQS_CPU_has_extension(_OQS_CPU_EXT_AVX2)
    tools = tool_versions()
    return {
        "pqota": version("pqota"),
        "liboqs": tools["liboqs"] + (" (AVX2)" if has_avx2 else ""),
        "OpenSSL for signatures and key establishment": tools["OpenSSL for signatures"],
        **{name: tools[name] for name in ("OpenSSL for hashes", "cryptography", "Python")},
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
