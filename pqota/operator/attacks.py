"""Setting a standing stack's attacker on one of its real vehicles."""

import secrets
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Self

from attacker.api import AttackOrder, AttackStatus, AttemptAccount, BriefedEcu, Briefing, StopOrder
from attacker.goals import Runs
from attacker.registry import known_attacks, load_own_attacks
from attacker.routes import AttackerApi
from cloud_repo.api import UpdateState, VehicleStatus
from ota_core.config.fields import check_hardware_id, check_name
from ota_core.errors import InvalidInput, Unavailable
from ota_core.io.clock import wall_clock
from ota_core.io.inputs import check_input_file
from ota_core.io.streams import file_chunks, sha256_of
from ota_core.package.image import Image
from ota_service.messages.errors import NotFound
from ota_service.messages.limits import MAX_IMAGE_BYTES
from ota_service.server.settings import Settings
from pqota.judge.real_vehicle import RealAttempt
from pqota.operator.tasks import Operator
from pqota.results.models import SentResult
from pqota.results.stopped_attack import StoppedAttack


@dataclass(frozen=True)
class VehicleAttacks:
    operator: Operator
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
        return cls(operator, operator.attacker, name, vehicle, reported)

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
        *,
        owns_unnamed: bool = False,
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
            briefings={self.vehicle: self._briefing(owns_unnamed or self._is_alone())},
        )
        if payload:
            self.attacker.store_payload(self.program, file_chunks(payload))
        if capture:
            self.attacker.import_capture(self.program, self.vehicle, file_chunks(capture))
        status = self.attacker.start(self.program, secrets.token_hex(6), order)
        if status.crash:
            raise Unavailable(f"the attack crashed: {status.crash}")
        return status.engagements[self.vehicle]

    def stop(self, installed: str | None = None) -> tuple[StoppedAttack, str | None]:
        """The verdict, and why the attack crashed if it did."""
        due = self._due()  # first, since the attacker gives its testimony only once
        stopped = self.attacker.stop(self.program, StopOrder(vehicles=[self.vehicle]))
        blank = StoppedAttack(
            pqota=version("pqota"),
            finished=wall_clock(),
            program=self.program,
            vehicle=self.vehicle,
            installed_sha256=installed,
            reason=f"{self.vehicle} was not under attack",
        )
        if (status := stopped.attacks.get(self.vehicle)) is None:
            return blank, None
        return blank.model_copy(update=self._findings(status, due, installed)), status.crash

    def capture(self) -> Iterable[bytes]:
        return self.attacker.export_capture(self.program, self.vehicle)

    def _is_alone(self) -> bool:
        programs = self.operator.programs()
        return any(each.id == self.program and each.vehicles == 1 for each in programs)

    def _briefing(self, owns_unnamed: bool) -> Briefing:
        shared = BriefedEcu.model_fields.keys() - {"last_rejection"}
        ecus = [
            BriefedEcu(
                **{name: getattr(ecu, name) for name in shared},
                last_rejection=ecu.rejections[-1].code if ecu.rejections else None,
            )
            for ecu in self.reported.ecus
        ]
        brief = [ecu.model_copy(update={"rejections": []}) for ecu in self.reported.ecus]
        memo = self.reported.model_copy(update={"ecus": brief}).model_dump_json()
        return Briefing(ecus=ecus, owns_unnamed=owns_unnamed, memo=memo)

    def _due(self) -> dict[str, Image]:
        listed = self.operator.repository.list_images(self.program).images
        return {
            ecu.id: target.image
            for ecu in self.reported.ecus
            if ecu.state in (UpdateState.PENDING, UpdateState.UP_TO_DATE)
            for target in listed
            if target.image.name == ecu.assigned and ecu.hardware in target.hardware_ids
        }

    def _findings(
        self, status: AttackStatus, due: Mapping[str, Image], installed: str | None
    ) -> dict[str, object]:
        account = status.engagements[self.vehicle]
        told: dict[str, object] = {
            "kind": status.kind,
            "hardware": account.hardware,
            "goal": str(account.goal),
            "method": account.method,
            "sent": [SentResult(**dict(each)) for each in account.sent],
        }
        if status.crash:
            return told | {"reason": f"the attack crashed: {status.crash}"}
        if not (testimony := account.testimony) or not testimony.memo:
            return told | {"reason": "`pqota attack start` did not start the attack"}
        before = VehicleStatus.model_validate_json(testimony.memo)
        attempt = RealAttempt(account, testimony, before, self.reported, due, installed)
        outcome, reason = attempt.ruling
        rejection = attempt.rejection if outcome else None
        return told | {
            "delivered": testimony.first_read is not None,
            "outcome": outcome,
            "reason": reason,
            "rejection": rejection and rejection.code,
            "detail": rejection and rejection.detail,
            "rests_on": list(attempt.rests_on()),
            "caveats": list(attempt.caveats()),
        }


def listed(environment: Mapping[str, str]) -> Iterator[tuple[str, str, str]]:
    load_own_attacks(Settings(environment))
    for kind, attack in sorted(known_attacks().items()):
        summary = (sys.modules[attack.__module__].__doc__ or "").partition("\n")[0]
        yield kind, "scenarios" if attack.needs_a_simulation() else "anywhere", summary
