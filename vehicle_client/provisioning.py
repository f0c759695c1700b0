"""What the factory puts on an ECU (5.4.1): both Roots, the time, an identity and a first image."""

from collections.abc import Mapping, Sequence
from datetime import datetime

from pydantic import TypeAdapter

from ota_core.algorithms import ALGORITHMS, Algorithm, Family, Kind, Suite
from ota_core.errors import Unavailable
from ota_core.image import Image
from ota_core.keys import OpenSslKey, PrivateKey, PublicKey
from ota_core.uptane.layout import Repository, Role
from ota_core.uptane.trust import Trust
from vehicle_client.ports import Storage
from vehicle_client.state import EcuState, StateRecord
from vehicle_client.trust_store import TrustStore

_IDENTITY = "identity.json"
_PEMS = TypeAdapter(list[str])


def identity_suite(program_suite: Suite) -> Suite:
    """The nearest suite that an ECU can sign with: it has no liboqs, and no time for RSA."""
    return Suite.of(_identity_algorithm(algorithm) for algorithm in program_suite.algorithms)


def provision(
    storage: Storage,
    roots: Mapping[Repository, bytes],
    now: datetime,
    identity: Suite,
    flashed: Image | None = None,
) -> list[PublicKey]:
    """Set up an ECU whose slot `a` holds `flashed`. Return the public half of its identity."""
    keys = [OpenSslKey.generate(algorithm) for algorithm in identity.algorithms]
    time_keys = Trust.first(roots[Repository.DIRECTOR]).authority(Role.TIME).keys
    for repository in Repository:
        TrustStore.store_first_root(repository, storage, roots[repository])
    storage.write(_IDENTITY, _PEMS.dump_json([key.to_pem() for key in keys]))
    state = EcuState(
        time=now,
        time_keys=sorted(time_keys),
        images={"a": flashed} if flashed else {},
        floor=flashed.release if flashed else 0,
    )
    StateRecord.store(storage, state)  # last: it marks the ECU as provisioned
    return [key.public for key in keys]


def load_identity(storage: Storage) -> Sequence[PrivateKey]:
    data = storage.read(_IDENTITY)
    if data is None:
        raise Unavailable("this ECU has no identity key")
    return [OpenSslKey.from_pem(pem) for pem in _PEMS.validate_json(data)]


def _identity_algorithm(algorithm: Algorithm) -> Algorithm:
    if algorithm.kind is Kind.ED25519:
        return algorithm
    kind = Kind.ML_DSA if algorithm.family is Family.PQ else Kind.ECDSA
    return next(
        entry
        for entry in ALGORITHMS
        if entry.kind is kind and entry.security_bits == algorithm.security_bits
    )
