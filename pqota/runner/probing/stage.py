"""One stage: every route against every kind of ECU in every kind of vehicle."""

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

from ota_core.package.image import Image
from ota_core.uptane.layout import Repository
from pqota.fleet.vehicles import Vehicle
from pqota.judge.probes import AttackRoute, Probe
from pqota.judge.releases import Obstacle
from pqota.judge.stages import Examination
from pqota.results.stages import FindingKind
from pqota.runner.context import Run
from pqota.runner.probing.attacks import AttackProber
from pqota.runner.probing.copies import on_a_copy, rounds, stand_ins
from pqota.runner.probing.images import ProbeImages
from pqota.runner.probing.releases import (
    RELEASE,
    ReleasePlan,
    eavesdrop,
    encrypts_everything,
    install,
)
from pqota.runner.simulation import Simulation
from vehicle_client.simulation.api import ClientKind

_FORGE = AttackRoute("Its own image, from the network", FindingKind.FORGEABLE, "malicious-image")
_FORGE_INSIDE = AttackRoute(
    "Its own image, from the Primary",
    FindingKind.FORGEABLE_FROM_PRIMARY,
    "malicious-image",
    from_primary=True,
)
_RAISE_DIRECTOR = AttackRoute("A raised Director version", FindingKind.DISRUPTABLE, "fast-forward")
_SPOOF_TIME = AttackRoute("A false time", FindingKind.DISRUPTABLE, "time-spoof")
_RAISE_IMAGE = replace(_RAISE_DIRECTOR, title="A raised Image version", repository=Repository.IMAGE)
_PICK = AttackRoute("A genuine image of its choice", FindingKind.DISRUPTABLE, "pick-image")
_IMPERSONATE = AttackRoute("A false report", FindingKind.IMPERSONABLE, "impersonate")
_RECORD = AttackRoute("A recording, and every X25519 key", FindingKind.READABLE, "eavesdrop")
_ANNOUNCE = AttackRoute(
    "A decryption key of its own, in a false report", FindingKind.READABLE, "eavesdrop"
)

_Choice = Callable[[Examination, str], object]


class StageProber:
    """Given one vehicle of each kind. A route is left out only where a worse one has succeeded."""

    def __init__(self, run: Run, vehicles: Sequence[Vehicle]) -> None:
        self._run = run
        keys = [key.to_pem() for key in run.program.keys.classical()]
        self._attacker = AttackProber(run.simulation, run.scenario, keys)
        self._plans = {each.id: ReleasePlan(run.scenario, each.group) for each in vehicles}
        self.examined = {
            each.id: Examination(each, stand_ins(each, partial(self._releases_to, each)))
            for each in vehicles
        }
        self.disclosed: dict[str, FindingKind] = {}  # encrypted images, each by which weakness

    def examine(self) -> None:
        self._forge()
        self._disrupt()
        self._try(_IMPERSONATE, lambda examined, ecu: True)
        self._release()
        self._read_as_an_ecu()

    def secrets_of(self, vehicle: Vehicle) -> Iterator[tuple[str, str]]:
        """The scenario's encrypted images that it is sent or could be, each with its hardware."""
        plan, images = self._plans[vehicle.id], self._run.scenario.images
        unsent = map(plan.template, self._uncovered(vehicle))
        for name in dict.fromkeys([*plan.sent(), *filter(None, unsent)]):
            if images[name].encrypted:
                yield name, images[name].hardware

    def _forge(self) -> None:
        self._try(_FORGE, lambda examined, ecu: True)
        self._try(
            _FORGE_INSIDE,
            lambda examined, ecu: _is_behind_primary(examined, ecu) and not examined.forgery(ecu),
        )

    def _disrupt(self) -> None:
        def is_open(examined: Examination, ecu: str) -> bool:
            return not examined.forgery(ecu) and not examined.disruption(ecu)

        def guards_others(examined: Examination, ecu: str) -> bool:
            """Locking the Primary out cuts off every ECU."""
            remote = (FindingKind.FORGEABLE,)
            matters = any(
                not (found := examined.forgery(each)) or found[0] not in remote
                for each in examined.probed_ecus
            )
            is_primary = ecu == examined.vehicle.primary and _is_uptane(examined)
            return is_primary and matters and not examined.disruption(ecu)

        def checks(route: AttackRoute, examined: Examination, ecu: str) -> bool:
            is_partial = examined.vehicle.conditions[ecu].capabilities.is_partial
            is_read = not (is_partial and route.repository is Repository.IMAGE)
            return is_read and _is_behind_primary(examined, ecu) and is_open(examined, ecu)

        def may_be_steered(examined: Examination, ecu: str) -> bool:
            """Whoever cannot sign the Director's first file cannot sign its Targets either."""
            lock_out = examined.disruption(ecu)
            signs = lock_out is not None and lock_out.route is _RAISE_DIRECTOR
            return not examined.forgery(ecu) and (signs or not _is_uptane(examined))

        lock_outs = (_RAISE_DIRECTOR, _SPOOF_TIME, _RAISE_IMAGE)
        for route in lock_outs:
            self._try(route, guards_others)
        self._try(_PICK, may_be_steered)
        for route in lock_outs:
            inside = replace(route, title=f"{route.title}, from the Primary", from_primary=True)
            self._try(inside, partial(checks, route))

    def _release(self) -> None:
        """The scenario's releases in turn, as they add up; then each other ECU alone."""
        self._run.progress("releasing to copies")
        tasks: dict[str, list[Sequence[Sequence[str]] | str]] = {}
        for name, examined in self.examined.items():
            uncovered, ecus = self._uncovered(examined.vehicle), examined.vehicle.ecus
            alone = dict.fromkeys(
                h for ecu in examined.probed_ecus if (h := ecus[ecu].hardware) in uncovered
            )
            tasks[name] = [*filter(None, [self._plans[name].sequence()]), *alone]
        for due in rounds(tasks):
            on_a_copy(self._run.simulation, due, self._release_on, self._give_up(RELEASE))

    def _release_on(
        self, twin: Simulation, tasks: Mapping[str, Sequence[Sequence[str]] | str]
    ) -> None:
        images, scenario = ProbeImages(twin, self._run.scenario), self._run.scenario
        secrets: dict[tuple[str, str], Image] = {}  # by vehicle, and by the scenario's name

        def release(name: str, names: Sequence[str]) -> dict[str, Image]:
            published = {each: images.publish(each, scenario.images[each]) for each in names}
            secrets.update(
                {(name, each): published[each] for each in names if scenario.images[each].encrypted}
            )
            return {scenario.images[each].hardware: published[each] for each in names}

        def releases(
            name: str, task: Sequence[Sequence[str]] | str
        ) -> list[Callable[[], dict[str, Image]]]:
            if not isinstance(task, str):
                return [partial(release, name, names) for names in task]
            if template := self._plans[name].template(task):
                return [partial(release, name, [template])]
            return [lambda: {task: images.plain(task, encrypted=encrypts_everything(scenario))}]

        outcomes: list[tuple[str, Probe, Obstacle | None]] = []
        for due in rounds({name: releases(name, task) for name, task in tasks.items()}):
            outcomes += install(twin, {name: publish() for name, publish in due.items()})
        recorded = [
            (name, image, self._run.firmware.images[image])
            for name, task in tasks.items()
            for image, _ in self.secrets_of(self.examined[name].vehicle)
            if image in self._run.record.published and not isinstance(task, str)
        ]
        listened = [
            (name, secret, self._listen(twin, _RECORD, name, secret, image))
            for name, secret, image in [
                *recorded,
                *((*key, image) for key, image in secrets.items()),
            ]
        ]
        for name, probe, obstacle in outcomes:
            self.examined[name].probes.append(probe)
            if obstacle:
                self.examined[name].obstacles.setdefault(probe.ecu, obstacle)
        for name, secret, probe in listened:
            self._note_reading(name, secret, probe, FindingKind.READABLE)

    def _read_as_an_ecu(self) -> None:
        tasks: dict[str, list[tuple[str, str]]] = {}
        for name, examined in self.examined.items():
            for secret, hardware in self.secrets_of(examined.vehicle):
                for ecu in (
                    each
                    for each in examined.probed_ecus
                    if examined.vehicle.ecus[each].hardware == hardware
                ):
                    if examined.success(ecu, FindingKind.IMPERSONABLE):
                        tasks.setdefault(name, []).append((ecu, secret))
        for due in rounds(tasks):
            if due := {name: task for name, task in due.items() if task[1] not in self.disclosed}:
                on_a_copy(self._run.simulation, due, self._announce_on, self._give_up(_ANNOUNCE))
        for examined in self.examined.values():
            for secret, hardware in self.secrets_of(examined.vehicle):
                if any(examined.forgery(ecu) for ecu in examined.vehicle.running_on(hardware)):
                    self.disclosed.setdefault(secret, FindingKind.FORGEABLE)

    def _announce_on(self, twin: Simulation, tasks: Mapping[str, tuple[str, str]]) -> None:
        images, specs = ProbeImages(twin, self._run.scenario), self._run.scenario.images
        # Without what it requires: an attacker that reports as the vehicle can wait for that.
        alone: dict[str, object] = {"requires": {}}
        published = {
            name: images.publish(secret, specs[secret].model_copy(update=alone))
            for name, (_, secret) in tasks.items()
        }
        for name, image in published.items():
            twin.program.assign([image.name], [name])
        self._attacker.attack(twin, _IMPERSONATE, {name: ecu for name, (ecu, _) in tasks.items()})
        probes = {
            name: eavesdrop(twin, _ANNOUNCE, name, ecu, published[name])
            for name, (ecu, _) in tasks.items()
        }
        for name, (_, secret) in tasks.items():
            self._note_reading(name, secret, probes[name], FindingKind.IMPERSONABLE)

    def _listen(
        self, twin: Simulation, route: AttackRoute, name: str, secret: str, image: Image
    ) -> Probe:
        examined = self.examined[name]
        ecu = next(iter(examined.vehicle.running_on(self._run.scenario.images[secret].hardware)))
        return eavesdrop(twin, route, name, examined.stand_ins[ecu], image)

    def _note_reading(self, name: str, secret: str, probe: Probe, by: FindingKind) -> None:
        self.examined[name].probes.append(probe)
        if probe.found:
            self.disclosed.setdefault(secret, by)

    def _try(self, route: AttackRoute, is_due: _Choice) -> None:
        self._run.progress(f"on copies: {route.title.lower()}")
        aims = {
            name: [ecu for ecu in examined.probed_ecus if is_due(examined, ecu)]
            for name, examined in self.examined.items()
        }
        for name, probes in self._attacker.probe(route, aims).items():
            self.examined[name].probes += probes

    def _give_up(self, route: AttackRoute) -> Callable[[str, object, str], None]:
        def note(name: str, task: object, reason: str) -> None:
            examined = self.examined[name]
            examined.probes.append(Probe(examined.vehicle.primary, route, None, reason))

        return note

    def _uncovered(self, vehicle: Vehicle) -> list[str]:
        covered = {
            self._run.scenario.images[name].hardware for name in self._plans[vehicle.id].sent()
        }
        return [
            each
            for each in dict.fromkeys(ecu.hardware for ecu in vehicle.ecus.values())
            if each not in covered
        ]

    def _releases_to(self, vehicle: Vehicle, ecu: str) -> Hashable:
        """ECUs are alike only if they are released to alike."""
        hardware, images = vehicle.ecus[ecu].hardware, self._run.scenario.images.values()
        own = [each for each in images if each.hardware == hardware]
        is_special = any(
            each.model_dump(include={"encrypted", "supplier", "requires"}, exclude_defaults=True)
            for each in own
        )
        has_twins = len(vehicle.running_on(hardware)) > 1
        return (
            hardware
            if is_special or has_twins or hardware not in self._uncovered(vehicle)
            else None
        )


def _is_uptane(examined: Examination) -> bool:
    return examined.vehicle.group.client is ClientKind.UPTANE


def _is_behind_primary(examined: Examination, ecu: str) -> bool:
    """A control has no such ECU: its Primary writes to the others' slots itself."""
    return _is_uptane(examined) and ecu != examined.vehicle.primary
