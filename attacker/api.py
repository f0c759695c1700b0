"""The attacker's requests and replies."""

from typing import Annotated

from pydantic import AwareDatetime, BaseModel, Field

from attacker.goals import Goal
from ota_core.config.fields import EcuId, HardwareId, Name, Sha256
from ota_core.errors import RejectionCode
from ota_core.package.image import Image
from ota_core.uptane.layout import Repository
from ota_core.uptane.messages import Capabilities, Rejection
from ota_core.uptane.targets import Target
from ota_service.messages.programs import Message
from ota_service.messages.simulation import EcuCondition, Foothold


class BriefedEcu(Message):
    """As the Director's inventory has it."""

    id: EcuId
    hardware: HardwareId
    primary: bool
    installed: Image | None = None
    capabilities: Capabilities = Capabilities()
    root_versions: dict[Repository, int] = Field(default_factory=dict)
    last_rejection: RejectionCode | None = None


class Briefing(Message):
    """What the operator knows of a real victim, which need never have checked in."""

    ecus: Annotated[list[BriefedEcu], Field(min_length=1)]
    owns_unnamed: bool = False  # requests that name no vehicle, unless another may have sent them
    memo: str = ""  # handed back in the testimony


class AttackOrder(Message):
    kind: str
    vehicles: list[Name]
    hardware: HardwareId | None = None  # by default, that of the last ECU to be sent an image
    ecus: list[EcuId] = []  # noqa: RUF012 - those of that hardware to aim at; by default all
    from_primary: bool = False  # it holds the Primary, and so has only those ECUs to deceive
    repository: Repository = Repository.DIRECTOR  # for an attack that suits either
    weakens_identities: bool = False  # a Root that it forges asks ECUs for classical identities
    image: Name | None = None  # one that was published, for an attack that replays
    payload: Sha256 | None = None  # one that was uploaded, for an attack that injects
    stolen_keys: Annotated[list[str], Field(repr=False)] = []  # noqa: RUF012
    x25519_keys: Annotated[dict[EcuId, list[str]], Field(repr=False)] = Field(default_factory=dict)
    identity_keys: Annotated[dict[EcuId, list[str]], Field(repr=False)] = Field(
        default_factory=dict
    )
    # The truth, where a simulation knows it: no ECU may pass for safe because a report was stale.
    conditions: dict[EcuId, EcuCondition] = Field(default_factory=dict)
    on_the_wire_alone: bool = False  # the victim is real: no key is stolen, and nobody gets inside
    briefings: dict[Name, Briefing] = Field(default_factory=dict)


class SentReply(Message):
    path: str
    what: str


class Weakness(BaseModel):
    """What let the attacker sign as the program."""

    roles: list[str] = []  # whose genuine keys it used, suppliers' included
    is_in_old_root: bool = False  # that the victim still holds, and the program has replaced
    is_own_root: bool = False  # that the victim took from it before


class Testimony(BaseModel):
    """What passed between the attacker and a real victim."""

    memo: str = ""
    directed: list[Target] = []  # by the honest Director, at the end
    # Of altered bytes, as they left the attacker.
    first_read: AwareDatetime | None = None
    last_read: AwareDatetime | None = None
    longest_altered_read: int = 0
    manifests: int = 0  # that the Director took
    standing_codes: set[RejectionCode] = set()  # that it gave before it read any
    owes_report: bool = False  # of an earlier attack, which its next rejection may be of
    # These four are of its reports after that.
    last_report: AwareDatetime | None = None
    has_read_since_report: bool = False
    rejections: dict[RejectionCode, Rejection] = {}  # the first of each
    ran: dict[EcuId, list[Image]] = {}  # if only on trial; for each ECU that reported
    # Of the requests that named no vehicle.
    unnamed_altered: int = 0
    unnamed_spared: int = 0
    sends_header: bool = False  # so none of them was its own


class AttemptAccount(Message):
    """One attack on one vehicle."""

    hardware: HardwareId
    goal: Goal
    method: str
    foothold: Foothold | None
    forged_roots: list[Sha256] = Field(default_factory=list)
    weakness: Weakness = Field(default_factory=Weakness)
    has_loot: bool = False
    setback: Rejection | None = None
    sent: list[SentReply]  # the first few replies that were not the honest ones
    testimony: Testimony | None = None  # if the order had a briefing


class AttackStatus(Message):
    kind: str
    engagements: dict[Name, AttemptAccount]
    crash: str | None


class StopOrder(Message):
    vehicles: list[Name]


class StoppedAttacks(Message):
    attacks: dict[Name, AttackStatus]  # by the vehicle that it was on
