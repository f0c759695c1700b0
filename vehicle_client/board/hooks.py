"""`Hooks` as the commands in the agent's settings."""

import logging
import os
import signal
import subprocess
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from ota_core.errors import Unavailable
from ota_core.io.files import make_folder, sync_folder
from ota_core.io.text import printable
from vehicle_client.board.settings import AgentSettings
from vehicle_client.ports import Slot, Storage
from vehicle_client.records import read_record

_log = logging.getLogger(__name__)
_STARTED = "started.json"
_BOOT_ID = Path("/proc/sys/kernel/random/boot_id")
_SLOTS: dict[str, Slot] = {"a": "a", "b": "b"}


class _Started(BaseModel):
    """What runs, where there is no `running` hook to ask."""

    format: Literal[1] = 1
    slot: Slot | None


@dataclass(frozen=True)
class _Outcome:
    said: str = ""  # the last line that it printed
    failure: str | None = None

    def complaint(self, hook: str) -> str:
        return f"the {hook} hook {self.failure}" + (f": {self.said}" if self.said else "")


class CommandHooks:
    def __init__(
        self, settings: AgentSettings, storage: Storage, environment: Mapping[str, str]
    ) -> None:
        self._settings = settings
        self._commands = settings.hooks
        self._storage = storage
        self._environment = environment

    def objection(self) -> str | None:
        outcome = self._run(self._commands.preconditions)
        return outcome.failure and (outcome.said or outcome.complaint("preconditions"))

    def activate(self, slot: Slot, *, trial: bool) -> None:
        self._note_started(None)  # until the hook succeeds, nobody knows what runs
        self._point_current_at(slot)
        self._require("activate", self._commands.activate, slot, PQOTA_TRIAL=str(int(trial)))
        self._note_started(slot)

    def running(self) -> Slot | None:
        if not self._commands.running:
            if self._storage.read(_STARTED) is None:
                return "a"
            return read_record(_Started, self._storage, _STARTED).slot
        said = self._require("running", self._commands.running)
        if said.lower() not in _SLOTS:
            raise Unavailable(f"the running hook must print a or b, not {said!r}")
        return _SLOTS[said.lower()]

    def is_healthy(self) -> bool:
        outcome = self._run(self._commands.health, self.running())
        if outcome.failure:
            _log.warning("%s", outcome.complaint("health"))
        return not outcome.failure

    def confirm(self, slot: Slot) -> None:
        self._point_current_at(slot)
        self._require("confirm", self._commands.confirm, slot)

    def boot_id(self) -> str:
        # Without a `running` hook nothing waits for a reboot, so /proc need not be there.
        return _BOOT_ID.read_text().strip() if self._commands.running else ""

    def _note_started(self, slot: Slot | None) -> None:
        self._storage.write(_STARTED, _Started(slot=slot).model_dump_json().encode())

    def _point_current_at(self, slot: Slot) -> None:
        link = self._settings.current_link
        draft = link.with_name(f".{link.name}.draft")
        make_folder(link.parent)
        draft.unlink(missing_ok=True)
        draft.symlink_to(os.path.relpath(self._settings.slot_paths[slot], link.parent.resolve()))
        draft.replace(link)
        sync_folder(link.parent)

    def _require(
        self, name: str, command: list[str], slot: Slot | None = None, **extra: str
    ) -> str:
        outcome = self._run(command, slot, **extra)
        if outcome.failure:
            raise Unavailable(outcome.complaint(name))
        return outcome.said

    def _run(self, command: list[str], slot: Slot | None = None, **extra: str) -> _Outcome:
        """No shell is involved."""
        if not command:
            return _Outcome()
        if slot:
            extra |= {"PQOTA_SLOT": slot, "PQOTA_SLOT_PATH": str(self._settings.slot_paths[slot])}
        # A file, not a pipe: a hook may start a daemon that keeps its output open.
        with tempfile.TemporaryFile(dir=self._settings.state_dir) as output:
            try:
                process = subprocess.Popen(
                    command,
                    cwd=self._settings.folder,
                    env={**self._environment, **extra},
                    stdin=subprocess.DEVNULL,
                    stdout=output,
                    process_group=0,
                )
            except OSError as error:
                raise Unavailable(f"cannot run {command[0]}: {error.strerror}") from None
            try:
                status = process.wait(self._commands.timeout_seconds)
            except subprocess.TimeoutExpired:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
                process.wait()
                return _Outcome(failure=f"took more than {self._commands.timeout_seconds:g} s")
            output.seek(max(output.seek(0, os.SEEK_END) - 300, 0))
            lines = output.read().decode(errors="replace").strip().splitlines()
        ending = f"exited with {status}" if status > 0 else f"was ended by signal {-status}"
        return _Outcome(printable(lines[-1]) if lines else "", ending if status else None)
