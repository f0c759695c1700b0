"""The fleet in service, summed up from its ECUs' signed reports."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from sqlalchemy import RowMapping, func, select

from cloud_repo.programs import Program
from cloud_repo.tables import EcuRow, RejectionRow
from cloud_repo.vehicles import in_service
from ota_core.algorithms import Family, Suite
from ota_core.uptane.messages import Capabilities

_LATEST_REJECTIONS = 20


class Readiness(StrEnum):
    """Worst first. A vehicle is as ready as its least ready ECU."""

    CLASSICAL = "Cannot verify post-quantum signatures"
    UNKNOWN = "Has not reported"
    CLASSICAL_IDENTITY = "Verifies post-quantum signatures, but has a classical identity"
    READY = "Verifies post-quantum signatures, and has a post-quantum identity"


_WORST_FIRST = list(Readiness)


@dataclass(frozen=True)
class Release:
    hardware: str
    image: str | None
    release: int | None


@dataclass(frozen=True)
class Census:
    releases: Counter[Release]  # ECUs
    ecus: Counter[Readiness]
    vehicles: Counter[Readiness]


def census(program: Program) -> Census:
    query = select(
        EcuRow.vehicle,
        EcuRow.hardware,
        EcuRow.installed,
        EcuRow.capabilities,
        EcuRow.identity_suite,
    )
    releases: Counter[Release] = Counter()
    ecus: Counter[Readiness] = Counter()
    worst: dict[str, Readiness] = {}
    judged: dict[str, Readiness] = {}  # a fleet has few kinds of ECU
    rows = program.session.execute(query.where(in_service(program)))
    for vehicle, hardware, installed, capabilities, identity in rows:
        image = installed or {}
        releases[Release(hardware, image.get("name"), image.get("release"))] += 1
        if (kind := repr((capabilities, identity))) not in judged:
            judged[kind] = _readiness(capabilities, identity)
        ecus[judged[kind]] += 1
        both = (judged[kind], worst.get(vehicle, Readiness.READY))
        worst[vehicle] = min(both, key=_WORST_FIRST.index)
    return Census(releases, ecus, Counter(worst.values()))


def rejections_by_code(program: Program) -> Sequence[RowMapping]:
    query = select(
        RejectionRow.code,
        func.count().label("reports"),
        func.count(RejectionRow.ecu.distinct()).label("ecus"),
        func.max(RejectionRow.received).label("latest"),
    )
    query = query.filter_by(program=program.id).group_by(RejectionRow.code)
    return program.session.execute(query.order_by(RejectionRow.code)).mappings().all()


def latest_rejections(program: Program) -> Sequence[RowMapping]:
    query = select(*RejectionRow.__table__.c, EcuRow.vehicle).join_from(RejectionRow, EcuRow)
    query = query.where(RejectionRow.program == program.id)
    query = query.order_by(RejectionRow.received.desc(), RejectionRow.number.desc())
    return program.session.execute(query.limit(_LATEST_REJECTIONS)).mappings().all()


def _readiness(capabilities: dict[str, Any] | None, identity: str | None) -> Readiness:
    if capabilities is None or identity is None:
        return Readiness.UNKNOWN
    if all(each.family is not Family.PQ for each in Capabilities(**capabilities).known_algorithms):
        return Readiness.CLASSICAL
    if all(each.family is not Family.PQ for each in Suite.parse(identity).algorithms):
        return Readiness.CLASSICAL_IDENTITY
    return Readiness.READY
