"""The man in the middle: records every program that passes, and runs the attacks it is given."""

import logging
import shutil
import tempfile
import threading
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from attacker.api import AttackOrder, AttackStatus, AttemptAccount, SentReply, StoppedAttacks
from attacker.attack import Attack, Exchange, Situation
from attacker.forge import Forge
from attacker.recording.capture import CaptureStore
from attacker.recording.recorder import Recorder, Victim
from attacker.registry import attack_named
from attacker.tampering import tampered
from ota_core.errors import InvalidInput, Rejected, Unavailable
from ota_core.io.files import write_chunks
from ota_core.io.streams import file_chunks
from ota_core.keys.pairs import ExportableKey
from ota_core.uptane.layout import MetadataName, Repository, Role
from ota_core.uptane.routes import VehicleRoute
from ota_service.messages.errors import Conflict, NotFound
from ota_service.messages.simulation import Foothold, Sample
from ota_service.proxy.traffic import Reply, VehicleRequest
from ota_service.proxy.upstream import Upstream

_log = logging.getLogger(__name__)
_MAX_SENT = 12
_TIMESTAMP = MetadataName(Role.TIMESTAMP)


@dataclass
class _MountedAttack:
    id: str
    kind: str
    engagements: dict[str, AttemptAccount] = field(default_factory=dict)
    findings: dict[object, object] = field(default_factory=dict)
    crash: str | None = None

    def note_crash(self, error: Exception) -> None:
        # A crash must fail the run: a vehicle that was never attacked would look like a defence.
        _log.exception("attack %s crashed", self.id)
        self.crash = f"{type(error).__name__}: {error}"

    def note_sent(self, vehicle: str, request: VehicleRequest, what: str) -> None:
        sent, path = self.engagements[vehicle].sent, "/".join(request.segments[1:])
        if len(sent) < _MAX_SENT and all(each.path != path for each in sent):
            sent.append(SentReply(path=path, what=what))

    def status(self, vehicles: Iterable[str] | None = None) -> AttackStatus:
        chosen = {name: self.engagements[name] for name in vehicles or self.engagements}
        return AttackStatus(kind=self.kind, engagements=chosen, crash=self.crash)


@dataclass
class _Program:
    recorder: Recorder
    forge: Forge
    operations: dict[str, _MountedAttack] = field(default_factory=dict)
    active: dict[str, tuple[_MountedAttack, Attack]] = field(default_factory=dict)  # by vehicle


class _Honest:
    """The real reply, asked for at most once."""

    def __init__(self, forward: Callable[[], Reply]) -> None:
        self._forward = forward
        self.received: Reply | None = None

    def reply(self) -> Reply:
        self.received = self.received or self._forward()
        return self.received

    def body(self) -> bytes:
        reply = self.reply()
        self.received = Reply(reply.status, [reply.read()], reply.headers)
        return self.received.read()


class Attacker:
    def __init__(self, folder: Path, upstream: Upstream) -> None:
        self._folder = folder
        self._upstream = upstream
        self._programs: dict[str, _Program] = {}
        self._opening = threading.Lock()
        self.ignored: set[str] = set()  # programs that will see no attack, and so go unrecorded

    def handle(self, request: VehicleRequest) -> Reply:
        honest = _Honest(lambda: self._record(request, self._upstream.forward(request)))
        program, vehicle = self._programs.get(request.program), request.vehicle or ""
        if program is None or (active := program.active.get(vehicle)) is None:
            return honest.reply()
        operation, attack = active
        if request.method == "GET":
            honest.reply()
        try:
            substitute = attack.intercept(Exchange(request, honest.body))
            if substitute is None:
                return honest.reply()
            reply, what = tampered(operation.id, honest.received, substitute)
        except Unavailable:
            raise
        except Exception as error:  # noqa: BLE001
            operation.note_crash(error)
            return honest.reply()
        if what:
            operation.note_sent(vehicle, request, what)
        return reply

    def store_payload(self, program: str, chunks: Iterable[bytes]) -> None:
        self._program(program).forge.store_payload(chunks)

    def start(self, program_id: str, attack_id: str, order: AttackOrder) -> AttackStatus:
        """Mount an attack on more vehicles. It takes the place of any that they were under."""
        kind, program = attack_named(order.kind), self._program(program_id)
        order = order.model_copy(update={"from_primary": order.from_primary or kind.holds_primary})
        _check_order(kind, order)
        if program_id in self.ignored:
            raise Conflict(f"the attacker was told to leave {program_id!r} alone")
        stolen = {key.public: key for key in map(ExportableKey.from_pem, order.stolen_keys)}
        victims = {vehicle: program.recorder.victim(vehicle) for vehicle in order.vehicles}
        operation = program.operations.setdefault(attack_id, _MountedAttack(attack_id, kind.kind))
        mounted = {}
        try:
            for vehicle, victim in victims.items():
                hardware = _hardware_to_attack(victim, order.hardware)
                tools = (stolen, program.recorder, program.forge, operation.findings)
                situation = Situation(attack_id, order, hardware, victim, *tools)
                if order.from_primary and victim.primary in situation.ecus:
                    raise Conflict(f"{hardware} is the Primary: aim at a Secondary")
                attack = kind(situation)
                mounted[vehicle] = attack, _account(attack, situation)
        except (InvalidInput, Unavailable):
            raise
        except Exception as error:  # noqa: BLE001
            operation.note_crash(error)
            mounted = {}
        for vehicle, (attack, account) in mounted.items():
            operation.engagements[vehicle] = account
            program.active[vehicle] = operation, attack
        return operation.status(mounted)

    def status(self, program: str, attack_id: str) -> AttackStatus:
        if (operation := self._program(program).operations.get(attack_id)) is None:
            raise NotFound(f"there is no attack {attack_id!r}")
        return operation.status()

    def loot(self, program: str, vehicle: str) -> Iterator[bytes]:
        _, attack = self._program(program).active.get(vehicle, (None, None))
        if attack is None or attack.loot is None:
            raise NotFound(f"the attacker has taken nothing from {vehicle}")
        return file_chunks(attack.loot)

    def cease(self, program: str, vehicles: Iterable[str]) -> StoppedAttacks:
        active = self._program(program).active
        ended = {name: active.pop(name)[0] for name in set(vehicles) & active.keys()}
        return StoppedAttacks(attacks={name: ended[name].status([name]) for name in ended})

    def export_capture(self, program: str, vehicle: str) -> Iterator[bytes]:
        recorder = self._program(program).recorder
        capture = recorder.victim(vehicle).capture

        def chunks() -> Iterator[bytes]:
            with tempfile.TemporaryDirectory(dir=self._folder) as folder:
                recorder.store.pack(capture, archive := Path(folder, "capture"))
                yield from file_chunks(archive)

        return chunks()

    def import_capture(self, program: str, vehicle: str, chunks: Iterable[bytes]) -> None:
        recorder = self._program(program).recorder
        with tempfile.TemporaryDirectory(dir=self._folder) as folder:
            write_chunks(archive := Path(folder, "capture"), chunks)
            capture = recorder.store.unpack(archive)
        if capture.vehicle != vehicle:
            raise InvalidInput(f"this is a capture of {capture.vehicle}, not of {vehicle}")
        recorder.adopt(capture)

    def copy(self, program: str, twin: str, sample: Sample | None = None) -> None:
        """Know of `twin` all that is known of `program`. No running attack carries over."""
        if (self._folder / twin).exists():
            raise Conflict(f"the attacker already knows a program {twin!r}")
        known, new = self._program(program), self._program(twin)
        new.recorder.learn_from(
            known.recorder, sample.vehicles if sample else known.recorder.store.vehicles()
        )
        new.forge.inherit(known.forge)

    def forget(self, program: str) -> None:
        self._programs.pop(program, None)
        self.ignored.discard(program)
        shutil.rmtree(self._folder / program, ignore_errors=True)

    def _record(self, request: VehicleRequest, reply: Reply) -> Reply:
        resource = request.resource
        try:
            if resource.route is VehicleRoute.MANIFEST and reply.status == 204:
                self._program(request.program).recorder.saw_manifest(resource.vehicle, request.body)
            elif resource.metadata(Repository.DIRECTOR) == _TIMESTAMP and reply.status == 200:
                reply = Reply(reply.status, [reply.read()], reply.headers)
                recorder = self._program(request.program).recorder
                recorder.saw_director_timestamp(resource.vehicle, reply.read())
            elif resource.is_root and (self._folder / request.program).exists():
                self._record_root_request(request)
        except (Rejected, Unavailable, OSError) as error:  # honest traffic must not suffer for it
            _log.warning("could not record %s: %s", request.path, error)
        return reply

    def _record_root_request(self, request: VehicleRequest) -> None:
        recorder = self._program(request.program).recorder
        for repository in Repository:
            if request.vehicle and (name := request.resource.metadata(repository)) and name.version:
                recorder.saw_root_request(request.vehicle, repository, name.version)

    def _program(self, program: str) -> _Program:
        with self._opening:
            if program not in self._programs:
                store = CaptureStore(self._folder / program / "captured")
                forge = Forge(self._folder / program / "forged")
                self._programs[program] = _Program(Recorder(program, store, self._upstream), forge)
            return self._programs[program]


def _check_order(kind: type[Attack], order: AttackOrder) -> None:
    if order.on_the_wire_alone and kind.needs_a_simulation():
        need = "a way into the vehicle" if kind.works_from_inside else "keys, and none is exported"
        raise InvalidInput(f"{kind.kind} needs {need}; try `pqota run {kind.kind}`")
    if order.payload and kind.image != "payload":
        raise InvalidInput(f"{kind.kind} takes no payload")
    if order.image and kind.image not in ("replayed", "published"):
        raise InvalidInput(f"{kind.kind} takes no published image")


def _hardware_to_attack(victim: Victim, ordered: str | None) -> str:
    present = [report.hardware for report in victim.reports]
    if ordered and ordered not in present:
        raise Conflict(f"{victim.routes.vehicle} has no {ordered!r}, only {', '.join(present)}")
    directed = [hardware for target in victim.directed for hardware in target.ecus.values()]
    return ordered or (directed or present)[-1]


def _account(attack: Attack, situation: Situation) -> AttemptAccount:
    foothold = attack.foothold
    if situation.order.from_primary:
        foothold = Foothold(owns_primary=True, offers_to=list(situation.ecus))
    return AttemptAccount(
        hardware=situation.hardware,
        forged_roots=situation.forged_roots,
        goal=attack.goal,
        method=attack.method,
        foothold=foothold,
        weakness=situation.weakness,
        has_loot=attack.loot is not None,
        setback=attack.setback,
        sent=[],
    )
