"""Turning a finished run's records into its result."""

from collections.abc import Iterator

from cloud_repo.api import VehiclePage, VehicleStatus
from ota_core.crypto.algorithms import Suite
from ota_core.io.text import printable
from ota_core.keys.generation import is_slow_to_generate
from ota_core.package.layout import digest_mode_for
from pqota.judge.attacks import attack_results
from pqota.judge.costs import suite_costs
from pqota.results.models import EcuResult, ImageResult, ModelledLink, RunResult, VehicleResult
from pqota.runner.campaigns import Rollouts
from pqota.runner.edges import edge_results
from pqota.runner.field import Field
from pqota.runner.fleet import Vehicle
from pqota.runner.images import Firmware
from pqota.runner.program import SimulatedProgram
from pqota.runner.record import Record
from pqota.runner.signed_metadata import signed_metadata
from pqota.scenario.loading import LoadedScenario


def summarise_run(
    loaded: LoadedScenario, field: Field, firmware: Firmware, record: Record
) -> RunResult:
    scenario, program, published = loaded.scenario, field.program, record.published
    suite = Suite.parse(scenario.signing)
    one_of_each = {each.group.name: each.id for each in reversed(field.fleet.values())}
    Rollouts(program, record).watch()
    vehicles = {
        status.id: _vehicle_result(field.fleet[status.id], status, firmware)
        for status in _inventory(program)
    }
    return RunResult(
        scenario=scenario.name,
        description=scenario.description.strip(),
        file=printable(loaded.source.name),
        signing=scenario.signing,
        digest=digest_mode_for(suite, scenario.digest),
        matrix_client=scenario.matrix_client,
        seed=scenario.seed,
        public_test_keys=any(map(is_slow_to_generate, suite.algorithms)),
        simulated_seconds=record.seconds,
        images=[
            ImageResult(
                name=name,
                hardware=scenario.images[name].hardware,
                release=image.release,
                label=image.label,
                bytes=image.length,
                sha256=image.sha256,
                package_bytes=published[name].length if name in published else None,
            )
            for name, image in firmware.images.items()
        ],
        vehicles=[vehicles[name] for name in field.fleet],
        attacks=attack_results(field.trials),
        keys=program.keys.results(),
        rotations=record.rotations,
        stages=record.stages,
        encrypted=record.encrypted,
        campaigns=list(record.campaigns.values()),
        edges=edge_results(field),
        expectations=record.expectations,
        costs=suite_costs(
            record.events,
            {name: vehicle.group for name, vehicle in field.fleet.items()},
            {name: image.length for name, image in firmware.images.items()},
        ),
        events=record.events,
        metadata=signed_metadata(program.stack.repository, program.id, list(one_of_each.values())),
    )


def _inventory(program: SimulatedProgram) -> Iterator[VehicleStatus]:
    first = path = f"{program.path}/vehicles"
    while page := program.stack.repository.ask(VehiclePage, "GET", path).vehicles:
        yield from page
        path = f"{first}?after={page[-1].id}"


def _vehicle_result(vehicle: Vehicle, status: VehicleStatus, firmware: Firmware) -> VehicleResult:
    reported = {ecu.id: ecu for ecu in status.ecus}
    ecus = []
    for name, ecu in vehicle.ecus.items():
        running, claimed = vehicle.running[name], reported[name].installed
        ecus.append(
            EcuResult(
                id=name,
                hardware=ecu.hardware,
                image=firmware.name_of(running, ecu.hardware),
                sha256=running.sha256 if running else None,
                release=running.release if running else None,
                image_before=firmware.name_of(vehicle.ran_at_first.get(name), ecu.hardware),
                algorithms=reported[name].capabilities.algorithms,
                identity=reported[name].identity,
                reported_sha256=claimed.sha256 if claimed else None,
            )
        )
    traffic, link = vehicle.traffic, vehicle.group.link
    seconds = vehicle.link.seconds(traffic.requests, traffic.bytes_down, traffic.bytes_up)
    return VehicleResult(
        id=vehicle.id,
        group=vehicle.group.name,
        client=vehicle.group.client,
        polls=vehicle.polls,
        installs=vehicle.installs,
        rejections=vehicle.rejections,
        ecus=ecus,
        traffic=traffic,
        link=ModelledLink(name=link, seconds=round(seconds, 2)),
    )
