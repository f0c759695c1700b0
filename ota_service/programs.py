"""The messages about a program that the signer, the repository and their callers share."""

from collections.abc import Collection, Mapping
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

from ota_core.algorithms import DEFAULT_SUITE, Suite
from ota_core.errors import InvalidInput
from ota_core.fields import Name, SuiteName
from ota_core.keygen import generate_keys, load_private_key
from ota_core.keys import PrivateKey
from ota_core.uptane.layout import KeyRole, Repository
from ota_core.uptane.messages import Capabilities
from ota_service.errors import Conflict

PemsByRole = dict[KeyRole, list[str]]
MAX_CLOCK_OFFSET_SECONDS = 100 * 365 * 86400


class Message(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class NewProgram(Message):
    id: Name
    suite: SuiteName = DEFAULT_SUITE


class NewSimulatedProgram(NewProgram):
    private_keys: PemsByRole = Field(repr=False)


class OnlineKeys(Message):
    suite: SuiteName
    public_keys: PemsByRole


class NextKeys(Message):
    suites: dict[KeyRole, SuiteName]


class PublicKeys(Message):
    public_keys: PemsByRole


class ImportedKeys(Message):
    private_keys: PemsByRole = Field(repr=False)


class EcuKind(Message):
    """ECUs that would all take a rotation alike."""

    capabilities: Capabilities
    root_versions: dict[Repository, int]
    ecus: list[tuple[str, str]]  # each with its vehicle first


class EcuKinds(Message):
    kinds: list[EcuKind]


class Stranding(Message):
    vehicle: str
    ecu: str
    reason: str


class RotationReport(Message):
    published: bool
    would_strand: list[Stranding]


class Publication(Message):
    """All that the signer has signed. The repository takes what is new, so repeats are safe."""

    roots: dict[Repository, list[str]]
    image_targets: str


class ClockOffset(Message):
    """How far a simulated program's clock is ahead of real time."""

    seconds: Annotated[int, Field(ge=0, le=MAX_CLOCK_OFFSET_SECONDS)]


def keys_for(program: NewProgram, roles: Collection[KeyRole]) -> dict[KeyRole, list[PrivateKey]]:
    """A new program's keys: made here, unless a simulation brings its own."""
    suite = Suite.parse(program.suite)
    if not isinstance(program, NewSimulatedProgram):
        return {role: generate_keys(suite) for role in roles}
    if set(program.private_keys) != set(roles):
        raise InvalidInput(f"give keys for exactly these roles: {', '.join(sorted(roles))}")
    keys = load_keys(program.private_keys)
    for role, found in keys.items():
        if Suite.of(key.algorithm for key in found) != suite:
            raise InvalidInput(f"the keys for {role} are not of the suite {suite}")
    return keys


def load_keys(pems: PemsByRole) -> dict[KeyRole, list[PrivateKey]]:
    return {role: [load_private_key(pem) for pem in listed] for role, listed in pems.items()}


def private_pems(keys: Mapping[KeyRole, Collection[PrivateKey]]) -> PemsByRole:
    return {role: [key.to_pem() for key in listed] for role, listed in keys.items()}


def require_simulated(simulated: bool, deed: str) -> None:
    if not simulated:
        raise Conflict(f"only a simulated program can {deed}")


def check_clock_change(simulated: bool, current_offset: int, new_offset: int) -> None:
    if not simulated:
        raise Conflict("only a simulated program's clock can be set")
    if new_offset < current_offset:
        raise Conflict("a program's clock cannot be set back")
