"""Setting a standing stack's attacker on one of its real vehicles."""

import secrets
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from attacker.api import AttackOrder, AttackStatus, AttemptAccount, StopOrder
from attacker.goals import Runs
from attacker.registry import known_attacks, load_own_attacks
from attacker.routes import AttackerApi
from cloud_repo.api import VehicleStatus
from ota_core.config.fields import check_hardware_id, check_name
from ota_core.errors import InvalidInput, Unavailable
from ota_core.io.inputs import check_input_file
from ota_core.io.streams import file_chunks, sha256_of
from ota_service.messages.errors import NotFound
from ota_service.messages.limits import MAX_IMAGE_BYTES
from ota_service.server.settings import Settings
from pqota.operator.tasks import Operator


@dataclass(frozen=True)
class VehicleAttacks:
    attacker: AttackerApi
    program: str
    vehicle: str
    reported: VehicleStatus

    @classmethod
    def on(cls, operator: Operator, program: str | None, vehicle: str) -> Self:
        if operator.attacker is None:
            raise InvalidInput("set PQOTA_ATTACKER_URL and PQOTA_ATTACKER_TOKEN")
        having = {}
        for name in [program] if program else [each.id for each in operator.programs()]:
            with suppress(NotFound):
                having[name] = operator.repository.vehicle_status(name, vehicle)
        if not having:
            raise NotFound(f"{program or 'the stack'} has no vehicle {vehicle!r}")
        if len(having) > 1:
            raise InvalidInput(f"{' and '.join(having)} each have a {vehicle}; give --program")
        name, reported = having.popitem()
        return cls(operator.attacker, name, vehicle, reported)

    def is_met_already(self, account: AttemptAccount) -> bool:
        ecus = (each for each in self.reported.ecus if each.hardware == account.hardware)
        return any(each.installed and Runs.image(each.installed) == account.goal for each in ecus)

    def start(
        self,
        kind: str,
        hardware: str | None,
        image: str | None,
        payload: Path | None,
        capture: Path | None,
    ) -> AttemptAccount:
        for file in filter(None, (payload, capture)):
            check_input_file(file, MAX_IMAGE_BYTES)
        order = AttackOrder(
            kind=kind.strip().lower(),
            vehicles=[self.vehicle],
            hardware=None if hardware is None else check_hardware_id(hardware),
            image=None if image is None else check_name(image),
            payload=sha256_of(file_chunks(payload)) if payload else None,
            on_the_wire_alone=True,
        )
        if payload:
            self.attacker.store_payload(self.program, file_chunks(payload))
        if capture:
            self.attacker.import_capture(self.program, self.vehicle, file_chunks(capture))
        status = self.attacker.start(self.program, secrets.token_hex(6), order)
        if status.crash:
            raise Unavailable(f"the attack crashed: {status.crash}")
        return status.engagements[self.vehicle]

    def stop(self) -> AttackStatus | None:
        stopped = self.attacker.stop(self.program, StopOrder(vehicles=[self.vehicle]))
        return stopped.attacks.get(self.vehicle)

    def capture(self) -> Iterable[bytes]:
        return self.attacker.export_capture(self.program, self.vehicle)


def listed(environment: Mapping[str, str]) -> Iterator[tuple[str, str, str]]:
    load_own_attacks(Settings(environment))
    for kind, attack in sorted(known_attacks().items()):
        summary = (sys.modules[attack.__module__].__doc__ or "").partition("\n")[0]
        yield kind, "scenarios" if attack.needs_a_simulation() else "anywhere", summary
