"""What the factory puts on an ECU (5.4.1): fuses, metadata, time, an identity and an image."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Literal

from pydantic import BaseModel

from ota_core.algorithms import ALGORITHMS, Algorithm, Family, Kind, Suite
from ota_core.image import Image
from ota_core.keys import OpenSslKey, PrivateKey
from ota_core.uptane.layout import MetadataName, Repository, Role
from ota_core.uptane.metadata import epoch_of
from ota_core.uptane.trust import Trust
from vehicle_client.anchor import shelf_of
from vehicle_client.fuses import Fuses
from vehicle_client.ports import Hardware, Storage
from vehicle_client.records import read_record
from vehicle_client.slots import occupant
from vehicle_client.state import EcuState, StateRecord
from vehicle_client.trust_store import TOP_LEVEL

_IDENTITY = "identity.json"


class _Identity(BaseModel):
    format: Literal[1] = 1
    private_keys: list[str]


def identity_suite(program_suite: Suite) -> Suite:
    """The nearest suite that an ECU can sign with: it has no liboqs, and no time for RSA."""
    return Suite.of(_identity_algorithm(algorithm) for algorithm in program_suite.algorithms)


def provision(
    hardware: Hardware,
    metadata: Mapping[Repository, Mapping[str, str]],
    now: datetime,
    identity: Suite,
    flashed: Image | None = None,
) -> None:
    """Set up an ECU whose running slot holds `flashed`. `metadata` has at least both Roots."""
    roots = {name: metadata[name][str(MetadataName(Role.ROOT))].encode() for name in Repository}
    fuses = Fuses.burn(hardware.fuses, roots)
    for repository, pin in fuses.first_roots.items():
        shelf = shelf_of(hardware.storage, repository)
        shelf.write(MetadataName(Role.ROOT, pin.version), roots[repository])
        for name in map(MetadataName, TOP_LEVEL):
            if text := metadata[repository].get(str(name)):
                shelf.write(name, text.encode())
    keys = [OpenSslKey.generate(algorithm).to_pem() for algorithm in identity.algorithms]
    hardware.storage.write(_IDENTITY, _Identity(private_keys=keys).model_dump_json().encode())
    active = hardware.hooks.running() or "a"
    state = EcuState(
        time=now,
        time_keys=sorted(Trust.first(roots[Repository.DIRECTOR]).authority(Role.TIME).keys),
        root_versions={name: pin.version for name, pin in fuses.first_roots.items()},
        active=active,
        slots={active: occupant(fuses, flashed)} if flashed else {},
        epoch=epoch_of(Trust.first(roots[Repository.IMAGE]).root.signed),
        floor=flashed.release if flashed else 0,
    )
    StateRecord.store(hardware.storage, fuses, state)  # last: it marks the ECU as provisioned


def load_identity(storage: Storage) -> Sequence[PrivateKey]:
    pems = read_record(_Identity, storage, _IDENTITY).private_keys
    return [OpenSslKey.from_pem(pem) for pem in pems]


def _identity_algorithm(algorithm: Algorithm) -> Algorithm:
    if algorithm.kind is Kind.ED25519:
        return algorithm
    kind = Kind.ML_DSA if algorithm.family is Family.PQ else Kind.ECDSA
    return next(
        entry
        for entry in ALGORITHMS
        if entry.kind is kind and entry.security_bits == algorithm.security_bits
    )
