"""Calling a driver, which is someone else's program and may do anything."""

import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import sysconfig
import tempfile
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Annotated, Literal, Self

from pydantic import BeforeValidator, ValidationError

from ota_core.config.fields import first_problem
from ota_core.config.forms import Form, choice
from ota_core.errors import InvalidInput, Unavailable
from ota_core.io.text import printable
from pqota.attack_lab.features import LACKS, Feature

DRIVERS = Path(__file__).with_name("drivers")
BUNDLED = {
    "agent": ["sh", str(DRIVERS / "agent.sh")],
    "agent-over-ssh": ["sh", str(DRIVERS / "agent-over-ssh.sh")],
    "python-tuf": [sys.executable, str(DRIVERS / "python_tuf.py")],
}
_MAX_OUTPUT_BYTES = 16 * 1024**2
_KEPT_BYTES = 16 * 1024
_DIGEST = re.compile(r"(?:sha256:)?([0-9a-f]{64})(?: [ *].*)?", re.IGNORECASE)  # as sha256sum's


class DriverFault(Unavailable):
    """The driver broke its contract, so nothing is known of the client."""


class Description(Form):
    """What `describe` prints."""

    lacks: Sequence[Annotated[Feature, BeforeValidator(choice(lambda: LACKS))]] = ()
    secondaries: Sequence[Literal["full", "partial"]] = ()
    parallel: bool | None = None


@dataclass(frozen=True)
class Driver:
    words: Sequence[str]
    environment: Mapping[str, str]
    timeout: float
    stopping: threading.Event = field(default_factory=threading.Event)

    @classmethod
    def of(cls, command: Sequence[str], environment: Mapping[str, str], timeout: float) -> Self:
        """It will run in other folders, so the files that it names get their whole paths."""
        path = [*os.get_exec_path(environment), sysconfig.get_path("scripts")]
        search = os.pathsep.join(str(Path(each).absolute()) for each in path)
        if not command:
            raise InvalidInput("the driver's command line is empty")
        program, *rest = command
        if Path(program).is_file() and ("/" in program or not shutil.which(program, path=search)):
            if not os.access(program, os.X_OK):
                raise InvalidInput(f"the driver {program} is not executable: use chmod +x")
            start = [str(Path(program).absolute())]
        elif program in BUNDLED:
            start = BUNDLED[program]
        elif found := shutil.which(program, path=search):
            start = [found]
        else:
            bundled = ", ".join(BUNDLED)
            raise InvalidInput(f"there is no driver {program!r}; the bundled ones are {bundled}")
        return cls([*start, *map(_anchored, rest)], {**environment, "PATH": search}, timeout)


def _anchored(word: str) -> str:
    with suppress(OSError, ValueError):
        if Path(word).is_file() or ("/" in word and Path(word).is_dir()):
            return str(Path(word).absolute())
    return word


def split_command(command: str | os.PathLike[str] | Sequence[str]) -> list[str]:
    if isinstance(command, os.PathLike):
        return [str(Path(command).absolute())]
    if not isinstance(command, str):
        return list(map(os.fspath, command))
    try:
        return [command] if os.path.isfile(command) else shlex.split(command)  # noqa: PTH113
    except ValueError as error:
        raise InvalidInput(f"cannot read the driver's command line: {error}") from None


def is_crash(status: int) -> bool:
    """A shell reports its child's signal as 128 and the signal's number."""
    return status < 0 or status - 128 in signal.valid_signals()


@dataclass(frozen=True)
class Called:
    status: int  # negative for a signal
    output: str
    errors: str

    @property
    def last_words(self) -> str:
        lines = (self.output.strip() or self.errors.strip()).splitlines()
        return printable(" / ".join(line[:200] for line in lines[-3:]))

    @property
    def ending(self) -> str:
        how = f"ended by signal {-self.status}" if self.status < 0 else f"exited with {self.status}"
        complaint = printable(self.errors.strip().rpartition("\n")[2])[:300]
        return ": ".join(filter(None, (how, complaint or self.last_words)))


class DriverCalls:
    """The calls of one trial, in its own folder. Closing it ends whatever they left running."""

    def __init__(self, driver: Driver, folder: Path) -> None:
        self._driver = driver
        self._folder = folder
        self._started: list[subprocess.Popen[bytes]] = []
        self.log: list[str] = []
        folder.mkdir(parents=True)

    def describe(self) -> Description | Called:
        """The call itself, for a driver that knows only the three that every driver has."""
        called = self.call("describe")
        if is_crash(called.status):
            raise DriverFault(f"the driver's `describe` {called.ending}")
        if called.status or "{" not in called.output:
            return called
        try:
            return Description.model_validate_json(called.output)
        except ValidationError as error:
            raise DriverFault(f"the driver's `describe` is wrong: {first_problem(error)}") from None

    def provision(self, *words: str) -> None:
        if (called := self.call("provision", *words)).status:
            raise DriverFault(f"the driver's `provision` {called.ending}")

    def installed(self, *words: str) -> str | None:
        called = self.call("installed", *words)
        text = called.output.strip()
        # Status 1 in silence is what `test -f image && sha256sum image` gives.
        if called.status and (called.status != 1 or text or called.errors):
            raise DriverFault(f"the driver's `installed` {called.ending}")
        if text and not (match := _DIGEST.fullmatch(text)):
            raise DriverFault(f"the driver's `installed` printed {text!r:.100}, not a SHA-256")
        return match[1].lower() if text and match else None

    def call(self, *words: str, patience: float = 0) -> Called:
        # Files, not pipes: the driver may start a daemon that keeps them open.
        with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
            status, fault = self._run(words, output, errors, self._driver.timeout + patience)
            called = Called(status, _end_of(output), _end_of(errors))
        self.log.append(f"$ DRIVER {shlex.join(words)}\n{called.output}{called.errors}[{status}]\n")
        if fault:
            raise DriverFault(f"the driver's `{words[0]}` {fault}")
        return called

    def close(self) -> None:
        for process in self._started:
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()
        self._started.clear()

    def _run(
        self, words: Sequence[str], output: IO[bytes], errors: IO[bytes], seconds: float
    ) -> tuple[int, str | None]:
        if self._driver.stopping.is_set():
            raise DriverFault("the lab was stopped")
        try:
            process = subprocess.Popen(
                [*self._driver.words, *words],
                cwd=self._folder,
                env={**self._driver.environment, "PWD": str(self._folder)},
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=errors,
                start_new_session=True,
            )
        except OSError as error:
            hint = "its first line must name an interpreter that exists, and not end in CRLF"
            raise DriverFault(f"cannot start the driver ({error.strerror}): {hint}") from None
        self._started.append(process)
        deadline, ended = time.monotonic() + seconds, threading.Event()
        faults: list[str] = []

        def watch() -> None:
            while not faults and not ended.wait(0.1):
                if time.monotonic() > deadline or self._driver.stopping.is_set():
                    faults.append(f"did not end within {seconds:g} s; see --timeout")
                elif _size(output) + _size(errors) > _MAX_OUTPUT_BYTES:
                    faults.append(f"printed more than {_MAX_OUTPUT_BYTES // 1024**2} MiB")
            if faults:
                os.killpg(process.pid, signal.SIGKILL)

        watcher = threading.Thread(target=watch, daemon=True)
        watcher.start()
        try:
            # Not reaped until `close`, so that no other process can be given its group's id.
            end = os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
        finally:
            ended.set()
            watcher.join()
        assert end is not None  # noqa: S101 - it is None only with WNOHANG
        status = end.si_status if end.si_code == os.CLD_EXITED else -end.si_status
        return status, next(iter(faults), None)


def _size(file: IO[bytes]) -> int:
    return os.fstat(file.fileno()).st_size


def _end_of(file: IO[bytes]) -> str:
    start = max(_size(file) - _KEPT_BYTES, 0)
    return os.pread(file.fileno(), _KEPT_BYTES, start).decode("utf-8-sig", errors="replace")
