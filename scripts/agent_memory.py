"""Measure the agent's peak resident size while it installs a small image and a large one.

It starts a stack on loopback, and updates a Primary and a Secondary with each image. It needs
about ten times the largest image in the temporary folder. Exit status: 0 under the target, 1 over.
"""

import argparse
import os
import platform
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from typer import echo as say

MIB = 1024 * 1024
TARGET_MIB = 64
OPERATOR = [sys.executable, "-P", "-m", "pqota"]
AGENT = [sys.executable, "-P", "-m", "vehicle_client"]


class Bench:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._environment = {k: v for k, v in os.environ.items() if not k.startswith("PQOTA_")}
        self._environment["PQOTA_DATA_DIR"] = str(folder / "stack")

    def run(self, program: list[str], words: str) -> None:
        command = [*program, *words.split()]
        done = subprocess.run(
            command, cwd=self._folder, env=self._environment, capture_output=True, text=True
        )
        if done.returncode:
            raise RuntimeError(f"`{words}` failed: {done.stdout}{done.stderr}")

    @contextmanager
    def started(self, program: list[str], words: str, awaited: str) -> Iterator[tuple[int, str]]:
        """Yield its process id and the first line that holds `awaited`."""
        with subprocess.Popen(
            [*program, *words.split()],
            cwd=self._folder,
            env=self._environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        ) as process:
            try:
                line = ""
                for line in process.stdout or ():
                    if awaited in line:
                        break
                else:
                    raise RuntimeError(f"`{words}` failed: {line}")
                yield process.pid, line.strip()
            finally:
                process.terminate()
                process.communicate()

    def measure(self, size_mib: int, suite: str) -> tuple[float, float]:
        """The peaks of a new vehicle's Primary and Secondary, in MiB."""
        name = f"size-{size_mib}"
        with (self._folder / "image.bin").open("wb") as image:
            image.writelines(os.urandom(MIB) for _ in range(size_mib))
        self.run(OPERATOR, f"program create {name} --suite {suite}")
        ecus = "--primary gateway --secondary brake"
        self.run(OPERATOR, f"vehicle enrol car --program {name} {ecus} --out {name}.json")
        for hardware in ("gateway", "brake"):
            details = f"--program {name} --hardware-id {hardware} --release 1"
            self.run(OPERATOR, f"release publish image.bin {details}")

        brake = self._settings(f"{name}-brake", 'ecu = "brake"\nlisten = "127.0.0.1:0"')
        self.run(AGENT, f"provision {name}.json {brake}")
        with self.started(AGENT, f"run {brake}", "listening on") as (secondary, listening):
            link = f'secondaries.brake = "http://127.0.0.1:{listening.split()[-1]}"'
            gateway = self._settings(f"{name}-gateway", link)
            self.run(AGENT, f"provision {name}.json {gateway}")
            with self.started(AGENT, f"run {gateway}", "next cycle") as (primary, outcome):
                if outcome.count("installed ") != 2:
                    raise RuntimeError(f"the update did not finish: {outcome}")
                return _peak_mib(primary), _peak_mib(secondary)

    def _settings(self, name: str, text: str) -> str:
        (self._folder / f"{name}.toml").write_text(f'state_dir = "{name}"\n{text}\n')
        return f"--config {name}.toml"


def _peak_mib(process: int) -> float:
    """The kernel's own high-water mark, so that no short peak is missed."""
    lines = Path(f"/proc/{process}/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith("VmHWM:")) / 1024


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", type=int, nargs="*", default=[6, 600], metavar="MIB")
    parser.add_argument("--suite", default="ecdsa-p256+ml-dsa-65")
    arguments = parser.parse_args()
    say(f"Measured: {platform.machine()}, Python {platform.python_version()}, {arguments.suite}")
    say("Image MiB  Primary MiB  Secondary MiB")
    highest = 0.0
    with tempfile.TemporaryDirectory(prefix="pqota-memory-") as folder:
        bench = Bench(Path(folder))
        try:
            with bench.started(OPERATOR, "up --listen 127.0.0.1:0", "Vehicles connect"):
                for size in sorted(set(arguments.sizes)):
                    primary, secondary = bench.measure(size, arguments.suite)
                    say(f"{size:9}  {primary:11.1f}  {secondary:13.1f}")
                    highest = max(highest, primary, secondary)
        except (RuntimeError, OSError) as error:
            sys.stderr.write(f"Cannot measure: {error}\n")
            return 3
    say(f"The target of {TARGET_MIB} MiB is {'met' if highest < TARGET_MIB else 'missed'}.")
    return 0 if highest < TARGET_MIB else 1


if __name__ == "__main__":
    sys.exit(main())
