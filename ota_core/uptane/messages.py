"""Uptane's signed messages beside the metadata: ECU reports, vehicle manifests, and time."""

import json
from collections.abc import Iterable
from datetime import datetime
from typing import Annotated, Literal, Self

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field

from ota_core.errors import Rejected, RejectionCode
from ota_core.fields import Counter, EcuId, HardwareId, Name, printable
from ota_core.image import Image
from ota_core.keys import PrivateKey
from ota_core.uptane.envelope import Authority, Envelope, Json, parsing, seal
from ota_core.uptane.tuf_keys import signers

MAX_ECUS = 128
MAX_DETAIL = 500
MAX_REPORT_BYTES = 32 * 1024  # the largest identity's signatures take 10 KiB
Nonce = Annotated[str, Field(pattern=r"^[0-9a-f]{32}$")]


class Rejection(BaseModel):
    """A `Rejected` on the wire: Uptane's attack indicator."""

    model_config = ConfigDict(frozen=True)

    code: RejectionCode
    detail: str = Field(max_length=MAX_DETAIL)

    @classmethod
    def of(cls, rejected: Rejected) -> Self:
        return cls(code=rejected.code, detail=printable(rejected.detail)[:MAX_DETAIL])

    def as_error(self) -> Rejected:
        return Rejected(self.code, self.detail)


class _SignedMessage(BaseModel):
    """Each kind states its `_type`, so that a signature on one cannot pass for another."""

    model_config = ConfigDict(frozen=True, strict=True, serialize_by_alias=True)

    def seal(self, keys: Iterable[PrivateKey]) -> bytes:
        return seal(self.model_dump(mode="json"), signers(keys), describe=True)

    @classmethod
    def read_unverified(cls, envelope: Envelope) -> Self:
        with parsing():
            if "_type" not in envelope.signed:
                raise KeyError("_type")
            return cls.model_validate_json(json.dumps(envelope.signed))

    @classmethod
    def open(cls, envelope: Envelope, authority: Authority) -> Self:
        envelope.verify(authority)
        return cls.read_unverified(envelope)


class EcuReport(_SignedMessage):
    """5.4.2.1.2. An image is `installed` only once it has booted healthy and been confirmed."""

    type: Literal["ecu-report"] = Field(default="ecu-report", alias="_type")
    vehicle: Name
    ecu: EcuId
    hardware: HardwareId
    installed: Image | None
    fell_back_from: Image | None = None
    rejection: Rejection | None
    time: AwareDatetime
    counter: Counter


def report_subject(ecu: str) -> str:
    """How the Director's refusal of a manifest names the report that is at fault."""
    return f"report of {ecu}"


class VehicleManifest(_SignedMessage):
    """5.4.2.1.1. Each report is still in the envelope that its ECU signed."""

    type: Literal["vehicle-manifest"] = Field(default="vehicle-manifest", alias="_type")
    vehicle: Name
    primary: EcuId
    reports: list[Json] = Field(max_length=MAX_ECUS)
    # Named, so that one dead ECU costs neither the manifest nor a stale, replayed report.
    silent: list[EcuId] = Field(default=[], max_length=MAX_ECUS)
    waiting: str | None = Field(default=None, max_length=MAX_DETAIL)  # why an update is held up

    def report_envelopes(self) -> list[Envelope]:
        return [Envelope.parse(json.dumps(report).encode()) for report in self.reports]


class TimeRequest(BaseModel):
    nonces: list[Nonce] = Field(min_length=1, max_length=MAX_ECUS)


class TimeAttestation(_SignedMessage):
    type: Literal["time"] = Field(default="time", alias="_type")
    time: AwareDatetime
    nonces: list[Nonce]


def attested_time(
    data: bytes, authority: Authority, nonce: str, floor: datetime | None
) -> datetime:
    """The time in an attestation that answers this ECU's own nonce. It never falls."""
    try:
        attestation = TimeAttestation.open(Envelope.parse(data), authority)
    except Rejected as rejection:
        if rejection.code is not RejectionCode.BAD_SIGNATURE:
            raise
        raise Rejected(RejectionCode.UNTRUSTED_TIME, rejection.detail) from rejection
    if nonce not in attestation.nonces:
        raise Rejected(RejectionCode.UNTRUSTED_TIME, "it does not answer this ECU's nonce")
    if floor is not None and attestation.time < floor:
        detail = f"{attestation.time.isoformat()} is before the attested {floor.isoformat()}"
        raise Rejected(RejectionCode.UNTRUSTED_TIME, detail)
    return attestation.time
