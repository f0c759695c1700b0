"""Telling the Director what the vehicle runs (5.4.2.1)."""

import json
from collections.abc import Iterable, Mapping
from contextlib import suppress

from ota_core.errors import Rejected, RejectionCode, Unavailable
from ota_core.uptane.envelope import Envelope, Json, canonical, parsing
from ota_core.uptane.messages import MAX_REPORT_BYTES, EcuReport, VehicleManifest, report_subject
from vehicle_client.ecu.checks import Ecu
from vehicle_client.primary.ecu_handles import Reporter
from vehicle_client.uplink.requests import Uplink

_MAX_NESTED_VALUES = 96  # a report has about 15 objects and lists, and each succession 12


def send_manifest(
    uplink: Uplink, primary: Ecu, ecus: Mapping[str, Reporter], waiting: str | None = None
) -> dict[str, EcuReport]:
    """Return what each ECU that answered said. Only the Director has the keys to verify that.

    It drops a whole manifest for one bad report. That Secondary is then named as silent, or it
    could cut the rest of the vehicle off from updates for good.
    """
    signed, reports = {}, {}
    for name, ecu in ecus.items():
        with suppress(Unavailable, Rejected):
            signed[name], reports[name] = _read_report(name, ecu.report())
    while True:
        manifest = VehicleManifest(
            vehicle=primary.config.vehicle,
            primary=primary.config.id,
            reports=list(signed.values()),
            silent=[name for name in ecus if name not in reports],
            waiting=waiting,
        )
        try:
            uplink.send_manifest(manifest.seal(primary.identity))
            break
        except Unavailable as refusal:
            if (culprit := _blamed(refusal, reports.keys() - {primary.config.id})) is None:
                if _is_about_signatures(refusal):
                    primary.note_refusal()
                raise
            del signed[culprit], reports[culprit]
    for name, report in reports.items():
        if report.rejection:
            with suppress(Unavailable, Rejected):  # it will be reported twice: better than never
                ecus[name].clear_rejection()
    return reports


def _read_report(ecu: str, data: bytes) -> tuple[Json, EcuReport]:
    """Refuse one that would spoil the manifest around it."""
    report = EcuReport.read_unverified(Envelope.parse(data[:MAX_REPORT_BYTES]))
    with parsing():
        envelope = json.loads(data)
        canonical(envelope)  # the Primary signs all of it, and cannot sign a float
        if (
            len(json.dumps(envelope)) > MAX_REPORT_BYTES
            or _count_nested(envelope) > _MAX_NESTED_VALUES
        ):
            raise ValueError("it is too large")
        if report.ecu != ecu:
            raise ValueError("it is another ECU's")
    return envelope, report


def _count_nested(value: object) -> int:
    if isinstance(value, dict):
        value = list(value.values())
    return 1 + sum(map(_count_nested, value)) if isinstance(value, list) else 0


def _is_about_signatures(refusal: Unavailable) -> bool:
    codes = (RejectionCode.BAD_SIGNATURE, RejectionCode.PQ_SIGNATURE_MISSING)
    return any(code in str(refusal) for code in codes)


def _blamed(refusal: Unavailable, ecus: Iterable[str]) -> str | None:
    for ecu in ecus:
        as_json = json.dumps(f"{report_subject(ecu)}: ", ensure_ascii=False)[1:-1]
        if as_json in str(refusal):
            return ecu
    return None
