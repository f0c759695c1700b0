"""Finding vehicles: what a list's address may ask for, and the rows that answer it."""

import difflib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, Field, model_validator
from sqlalchemy import ColumnElement, case, func, literal, select

from cloud_repo.api import VehicleFlag
from cloud_repo.campaigns import members
from cloud_repo.campaigns.api import FELL_BACK, MAX_WAVES, CampaignMember, MemberState
from cloud_repo.campaigns.control import members_of
from cloud_repo.campaigns.review import load_campaign, standing
from cloud_repo.inventory.flags import Flags
from cloud_repo.inventory.readiness import WORST_FIRST
from cloud_repo.programs.registry import Program
from cloud_repo.storage.tables import EcuRow, MemberRow, RejectionTallyRow, VehicleRow
from ota_core.config.fields import Counter, HardwareId, Name
from ota_core.errors import RejectionCode
from ota_core.io.text import printable

PAGE_SIZE = 100
_NEAR_MATCHES, _CANDIDATES, _PIECES = 10, 300, 12
Typed = Annotated[str, AfterValidator(lambda text: printable(text.strip()[:80]))]
_Rank = Annotated[int, Field(ge=0, lt=len(WORST_FIRST))]


class _Form(BaseModel):
    after: Name | None = None

    @model_validator(mode="before")
    @classmethod
    def _without_blanks(cls, given: dict[str, Any]) -> dict[str, Any]:
        return {name: value for name, value in given.items() if value != ""}

    @property
    def filters(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude_defaults=True, exclude={"after"})


class VehicleSearch(_Form):
    q: Typed = ""  # a part of the id
    flag: VehicleFlag | None = None
    code: RejectionCode | None = None  # that an ECU has reported
    readiness: _Rank | None = None  # of its least ready ECU
    # One ECU must fit all of these.
    hardware: HardwareId | None = None
    runs: Name | None = None
    release: Counter | None = None
    unreported: bool = False
    ecu_readiness: _Rank | None = None


class MemberSearch(_Form):
    standing: MemberState | None = None
    wave: Annotated[int, Field(ge=1, le=MAX_WAVES)] | None = None
    cause: Name | None = None


@dataclass(frozen=True)
class FoundVehicle:
    row: VehicleRow
    flags: list[VehicleFlag]
    ecus: list[EcuRow]


def find_vehicles(program: Program, search: VehicleSearch) -> tuple[int, list[FoundVehicle]]:
    """How many there are in all, and a page with one more if another follows."""
    chosen = list(_conditions(program, search))
    total = program.session.scalars(select(func.count(VehicleRow.id)).where(*chosen)).one()
    query = select(VehicleRow).where(*chosen, VehicleRow.id > (search.after or ""))
    rows = program.session.scalars(query.order_by(VehicleRow.id).limit(PAGE_SIZE + 1)).all()
    ids, fitted = [row.id for row in rows], defaultdict[str, list[EcuRow]](list)
    ecus = select(EcuRow).filter_by(program=program.id).where(EcuRow.vehicle.in_(ids))
    for ecu in program.session.scalars(ecus.order_by(EcuRow.vehicle, EcuRow.id)):
        fitted[ecu.vehicle].append(ecu)
    flags = Flags(program, members, ids).by_vehicle()
    return total, [FoundVehicle(row, flags.get(row.id, []), fitted[row.id]) for row in rows]


def _conditions(program: Program, search: VehicleSearch) -> Iterator[ColumnElement[bool]]:
    flags = Flags(program, members)
    yield flags.in_service
    if search.q:
        yield VehicleRow.id.icontains(search.q, autoescape=True)
    if search.flag:
        yield flags.conditions[search.flag]
    if search.code:
        yield flags.has(RejectionTallyRow, RejectionTallyRow.code == search.code.value)
    if search.readiness is not None:
        ecus = select(EcuRow.vehicle).filter_by(program=program.id).group_by(EcuRow.vehicle)
        yield VehicleRow.id.in_(ecus.having(func.min(EcuRow.readiness) == search.readiness))
    asked = (
        (EcuRow.hardware, search.hardware),
        (EcuRow.runs, search.runs),
        (EcuRow.runs_release, search.release),
        (EcuRow.readiness, search.ecu_readiness),
    )
    traits = [column == value for column, value in asked if value is not None]
    if search.unreported:
        traits.append(EcuRow.runs.is_(None))
    if traits:
        yield flags.has(EcuRow, *traits)


def find_members(program: Program, name: str, search: MemberSearch) -> list[CampaignMember]:
    campaign = load_campaign(program, name, lock=False)
    chosen = [MemberRow.vehicle > (search.after or "")]
    if search.standing:
        chosen.append(standing(program, campaign) == search.standing.value)
    if search.wave:
        chosen.append(MemberRow.wave == search.wave)
    if search.cause == FELL_BACK:
        chosen.append(MemberRow.fell_back.is_(True))
    elif search.cause:
        chosen.append(MemberRow.rejected == search.cause)
    return members_of(program, campaign, *chosen)[: PAGE_SIZE + 1]


def near_vehicles(program: Program, text: str) -> Sequence[str]:
    """Retired ones too. SQL picks those that share the most pieces, since difflib is slow."""
    pieces = [text[start : start + 3] for start in range(max(1, len(text) - 2))]
    shared = (
        case((VehicleRow.id.icontains(piece, autoescape=True), 1), else_=0)
        for piece in pieces[:: -(-len(pieces) // _PIECES)]
    )
    query = select(VehicleRow.id).filter_by(program=program.id)
    query = query.order_by(sum(shared, literal(0)).desc(), VehicleRow.id).limit(_CANDIDATES)
    return nearest(text, program.session.scalars(query))


def nearest(text: str, names: Iterable[str]) -> list[str]:
    def likeness(name: str) -> float:
        return difflib.SequenceMatcher(None, text.lower(), name.lower()).ratio()

    best = sorted(names, key=likeness, reverse=True)[:_NEAR_MATCHES]
    return [name for name in best if likeness(name) >= 0.5]
