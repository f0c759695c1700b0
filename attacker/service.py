"""The man in the middle: records every program that passes, and runs the attacks it is given."""

import logging
import shutil
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from attacker.api import AttackOrder, AttackStatus, Goal
from attacker.attack import Attack, Situation, Substitute
from attacker.attacks import known_attacks
from attacker.forge import Forge
from attacker.recorder import Recorder
from ota_core.errors import InvalidInput, Unavailable, suggest
from ota_core.streams import ChunkReader, file_chunks
from ota_service.errors import Conflict, NotFound
from ota_service.relay import TAMPERED_HEADER, Reply, Upstream, VehicleRequest

_log = logging.getLogger(__name__)


@dataclass
class _Operation:
    id: str
    goals: dict[str, Goal] = field(default_factory=dict)
    crash: str | None = None

    def note_crash(self, error: Exception) -> None:
        # A crash must fail the run: a vehicle that was never attacked would look like a defence.
        _log.exception("attack %s crashed", self.id)
        self.crash = f"{type(error).__name__}: {error}"


@dataclass
class _Program:
    recorder: Recorder
    forge: Forge
    operations: dict[str, _Operation] = field(default_factory=dict)
    active: dict[str, tuple[_Operation, Attack]] = field(default_factory=dict)  # by vehicle


class Attacker:
    def __init__(self, folder: Path, upstream: Upstream) -> None:
        self._folder = folder
        self._upstream = upstream
        self._programs: dict[str, _Program] = {}
        shutil.rmtree(folder, ignore_errors=True)  # what described these files was in memory

    def handle(self, request: VehicleRequest) -> Reply:
        honest = self._record(request, self._upstream.forward(request))
        program = self._programs.get(request.program)
        if program is None or (active := program.active.get(request.vehicle or "")) is None:
            return honest
        operation, attack = active
        try:
            substitute = attack.intercept(request)
        except Unavailable:
            raise
        except Exception as error:  # noqa: BLE001
            operation.note_crash(error)
            return honest
        return honest if substitute is None else _tampered(operation.id, honest, substitute)

    def store_payload(self, program: str, chunks: Iterable[bytes]) -> None:
        self._program(program).forge.store_payload(chunks)

    def start(self, program_id: str, attack_id: str, order: AttackOrder) -> AttackStatus:
        """Mount an attack on more vehicles. It takes the place of any that they were under."""
        if (kind := known_attacks().get(order.kind)) is None:
            hint = suggest(order.kind, known_attacks())
            raise InvalidInput(f"unknown attack {order.kind!r}; {hint}")
        program = self._program(program_id)
        if unseen := set(order.vehicles) - program.recorder.victims.keys():
            raise Conflict(f"the attacker has not seen {min(unseen)} check in")
        operation = program.operations.setdefault(attack_id, _Operation(attack_id))
        try:
            mounted = {
                vehicle: kind(
                    Situation(
                        attack_id,
                        order,
                        program.recorder.victims[vehicle],
                        program.recorder,
                        program.forge,
                    )
                )
                for vehicle in order.vehicles
            }
        except (InvalidInput, Unavailable):
            raise
        except Exception as error:  # noqa: BLE001
            operation.note_crash(error)
            mounted = {}
        for vehicle, attack in mounted.items():
            operation.goals[vehicle] = attack.goal
            program.active[vehicle] = operation, attack
        return self.status(program_id, attack_id)

    def status(self, program: str, attack_id: str) -> AttackStatus:
        if (operation := self._program(program).operations.get(attack_id)) is None:
            raise NotFound(f"there is no attack {attack_id!r}")
        return AttackStatus(goals=operation.goals, crash=operation.crash)

    def cease(self, program: str, vehicles: Iterable[str]) -> None:
        for vehicle in vehicles:
            self._program(program).active.pop(vehicle, None)

    def forget(self, program: str) -> None:
        self._programs.pop(program, None)
        shutil.rmtree(self._folder / program, ignore_errors=True)

    def _record(self, request: VehicleRequest, reply: Reply) -> Reply:
        match request.segments[1:], reply.status:
            case ("director", vehicle, "manifest"), 204:
                self._program(request.program).recorder.saw_manifest(vehicle, request.body)
            case ("director", vehicle, "metadata", "timestamp.json"), 200:
                data = reply.read()
                self._program(request.program).recorder.saw_director_timestamp(vehicle, data)
                return Reply(reply.status, [data], reply.headers)
        return reply

    def _program(self, program: str) -> _Program:
        if program not in self._programs:
            recorder = Recorder(program, self._folder / program / "captured", self._upstream)
            forge = Forge(self._folder / program / "forged", recorder)
            self._programs.setdefault(program, _Program(recorder, forge))
        return self._programs[program]


def _tampered(attack_id: str, honest: Reply, substitute: Substitute) -> Reply:
    def chunks() -> Iterable[bytes]:
        return [substitute] if isinstance(substitute, bytes) else file_chunks(substitute)

    length = len(substitute) if isinstance(substitute, bytes) else substitute.stat().st_size
    reply = Reply(200, chunks(), {"Content-Length": str(length)})
    offset = _first_difference(chunks(), honest.chunks)
    if honest.status != 200:
        offset = 0
    return reply if offset is None else reply.with_header(TAMPERED_HEADER, f"{attack_id} {offset}")


def _first_difference(forged: Iterable[bytes], honest: Iterable[bytes]) -> int | None:
    """None for a replay that is the same as the live reply: that alters nothing."""
    reader, offset = ChunkReader(honest), 0
    for chunk in forged:
        other = reader.read(len(chunk))
        if chunk != other:
            pairs = enumerate(zip(chunk, other, strict=False))
            return offset + next((index for index, (a, b) in pairs if a != b), len(other))
        offset += len(chunk)
    return max(offset - 1, 0) if reader.read(1) else None  # cut short: it shows at the last byte
