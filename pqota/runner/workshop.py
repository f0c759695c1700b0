"""What is done to vehicles by hand: building them, swapping an ECU, and causing trouble."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from cloud_repo.api import Enrolment, NewEcu, NewVehicle, Provisions, Readmission, VehicleIds
from pqota.runner.fleet import Vehicle
from pqota.runner.images import Firmware
from pqota.runner.program import SimulatedProgram, ids
from pqota.scenario.model.fleet import DirectorKind, EcuSpec
from pqota.scenario.model.schema import Scenario
from pqota.scenario.model.steps import FaultSpec
from pqota.stack.regions import Host
from vehicle_client.simulation import api as host


class Workshop:
    def __init__(self, program: SimulatedProgram, scenario: Scenario, firmware: Firmware) -> None:
        self._program = program
        self._scenario = scenario
        self._firmware = firmware
        self._placement = program.placement
        self._repository = program.stack.repository
        self._path = program.simulation_path

    def stock(self, image: str) -> None:
        for each in self._placement.hosts:
            each.upload(f"{self._path}/stock", self._firmware.chunks(image))

    def build_and_enrol(self, vehicles: Sequence[Vehicle]) -> Iterator[int]:
        """Yield how many are done, now and then."""
        done = 0
        for batch, _ in self._placement.ask_hosts(vehicles, self._build_and_enrol):
            yield (done := done + len(batch))

    def _build_and_enrol(self, home: Host, vehicles: Sequence[Vehicle]) -> None:
        order = self._order((vehicle, vehicle.ecus) for vehicle in vehicles)
        keys = home.ask(host.Identities, "POST", f"{self._path}/vehicles", order).public_keys
        enrolment = Enrolment(vehicles=[_inventory_entry(vehicle, keys) for vehicle in vehicles])
        self._repository.send("POST", f"{self._program.path}/vehicles", enrolment)
        if lax := [each for each in vehicles if each.group.director is DirectorKind.LAX]:
            self._repository.send("POST", f"{self._path}/laxity", VehicleIds(vehicles=ids(lax)))

    def swap(self, spec: EcuSpec, vehicles: Sequence[Vehicle]) -> None:
        """Fit a new part, which has the same place and id, today's Roots and new keys."""
        for vehicle in (each for each in vehicles if each.group.has(spec.hardware)):
            fitted = {
                name: spec.model_copy(update={"primary": vehicle.ecus[name].primary})
                for name in vehicle.running_on(spec.hardware)
            }
            vehicle.ecus |= fitted
            provisions = self._readmit(vehicle, fitted)
            roots = {name: files["root.json"] for name, files in provisions.metadata.items()}
            order = self._order([(vehicle, fitted)]).model_copy(update={"roots": roots})
            home = self._placement.host_of(vehicle)
            vehicle.running = home.ask(
                host.RunningImages, "POST", f"{self._path}/swaps", order
            ).ecus
            self._enrol(vehicle, provisions)

    def enrol_again(self, vehicle: Vehicle) -> None:
        self._enrol(vehicle, self._readmit(vehicle, vehicle.ecus))

    def inflict(self, fault: FaultSpec, vehicles: Sequence[Vehicle]) -> None:
        def ask(home: Host, batch: Sequence[Vehicle]) -> host.RunningImages:
            order = host.Fault(
                kind=fault.kind,
                vehicles=ids(batch),
                hardware=fault.hardware,
                write=fault.write,
                percent=fault.at,
            )
            return home.ask(host.RunningImages, "POST", f"{self._path}/faults", order)

        for batch, running in self._placement.ask_hosts(vehicles, ask):
            for vehicle in batch:
                vehicle.running = {name: running.ecus[name] for name in vehicle.ecus}

    def _readmit(self, vehicle: Vehicle, ecus: Iterable[str]) -> Provisions:
        path = f"{self._program.path}/vehicles/{vehicle.id}/readmission"
        return self._repository.ask(Provisions, "POST", path, Readmission(ecus=list(ecus)))

    def _enrol(self, vehicle: Vehicle, provisions: Provisions) -> None:
        tokens = host.Tokens(vehicles={vehicle.id: provisions.token})
        self._placement.host_of(vehicle).send("POST", f"{self._path}/enrolments", tokens)

    def _order(self, wanted: Iterable[tuple[Vehicle, Mapping[str, EcuSpec]]]) -> host.FactoryOrder:
        specs = {self._firmware.images[name].sha256: s for name, s in self._scenario.images.items()}
        return host.FactoryOrder(
            suite=str(self._program.keys.suite()),
            roots=self._program.first_roots,
            time=self._program.time(),
            vehicles=[
                host.VehicleOrder(
                    id=vehicle.id,
                    client=vehicle.group.client,
                    ecus=[self._part(name, ecu) for name, ecu in ecus.items()],
                )
                for vehicle, ecus in wanted
            ],
            unhealthy_images=[sha256 for sha256, spec in specs.items() if not spec.healthy],
            algorithms_by_image={
                sha256: spec.adds_algorithms
                for sha256, spec in specs.items()
                if spec.adds_algorithms
            },
        )

    def _part(self, name: str, ecu: EcuSpec) -> host.EcuOrder:
        flashed = self._firmware.images[ecu.runs] if ecu.runs else None
        return host.EcuOrder(id=name, flashed=flashed, **ecu.model_dump(exclude={"runs"}))


def _inventory_entry(vehicle: Vehicle, keys: dict[str, list[str]]) -> NewVehicle:
    ecus = [
        NewEcu(
            id=name,
            public_keys=keys[name],
            **ecu.model_dump(include={"hardware", "primary", "runs"}),
        )
        for name, ecu in vehicle.ecus.items()
    ]
    return NewVehicle(id=vehicle.id, ecus=ecus)
