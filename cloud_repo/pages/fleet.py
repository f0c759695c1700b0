"""The fleet in service, summed up from its ECUs' signed reports."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum

from sqlalchemy import RowMapping, Text, case, cast, func, select, tuple_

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
    """A fleet has few kinds of ECU, so the database counts them and they are judged here."""
    # As text, since PostgreSQL cannot compare JSON.
    installed, capabilities = cast(EcuRow.installed, Text), cast(EcuRow.capabilities, Text)
    kind = (EcuRow.hardware, installed, capabilities, EcuRow.identity_suite)
    query = select(*kind, func.count()).where(in_service(program)).group_by(*kind)
    releases: Counter[Release] = Counter()
    ecus: Counter[Readiness] = Counter()
    judged: dict[tuple[str | None, str | None], Readiness] = {}
    for hardware, reported, abilities, identity, count in program.session.execute(query):
        image = json.loads(reported) if reported else {}
        releases[Release(hardware, image.get("name"), image.get("release"))] += count
        judged[abilities, identity] = _readiness(abilities, identity)
        ecus[judged[abilities, identity]] += count
    return Census(releases, ecus, _vehicles_by_readiness(program, judged))


def _vehicles_by_readiness(
    program: Program, judged: Mapping[tuple[str | None, str | None], Readiness]
) -> Counter[Readiness]:
    kind = tuple_(cast(EcuRow.capabilities, Text), EcuRow.identity_suite)
    ranks = (
        (kind.in_([each for each in judged if judged[each] is level]), _WORST_FIRST.index(level))
        for level in Readiness
        if level is not Readiness.UNKNOWN
    )
    rank = case(*ranks, else_=_WORST_FIRST.index(Readiness.UNKNOWN))
    worst = select(func.min(rank).label("rank")).where(in_service(program))
    vehicles = worst.group_by(EcuRow.vehicle).subquery()
    counts = program.session.execute(select(vehicles.c.rank, func.count()).group_by(*vehicles.c))
    return Counter({_WORST_FIRST[rank]: count for rank, count in counts})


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


def _readiness(capabilities: str | None, identity: str | None) -> Readiness:
    if capabilities is None or identity is None:
        return Readiness.UNKNOWN
    known = Capabilities.model_validate_json(capabilities).known_algorithms
    if all(each.family is not Family.PQ for each in known):
        return Readiness.CLASSICAL
    if all(each.family is not Family.PQ for each in Suite.parse(identity).algorithms):
        return Readiness.CLASSICAL_IDENTITY
    return Readiness.READY
