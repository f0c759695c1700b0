"""Deciding whether to believe a vehicle manifest (5.3.2.1). No I/O."""

from collections.abc import Sequence
from datetime import datetime

from cloud_repo.tables import EcuRow
from ota_core.errors import Rejected, RejectionCode, concerning
from ota_core.keys import PublicKey
from ota_core.uptane.envelope import Authority, Envelope
from ota_core.uptane.messages import MAX_REPORT_BYTES, EcuReport, VehicleManifest, report_subject
from ota_core.uptane.tuf_keys import sole_authority


def verified_manifest(
    data: bytes, vehicle: str, ecus: Sequence[EcuRow], now: datetime
) -> tuple[VehicleManifest, dict[str, EcuReport]]:
    """Return it with a fresh report from each ECU that is not silent, or reject the lot."""
    primary = next(ecu for ecu in ecus if ecu.is_primary)
    with concerning("manifest"):
        # Anyone can send one, and parsing comes before the signature check.
        if len(data) > (limit := (len(ecus) + 1) * MAX_REPORT_BYTES):
            raise Rejected(RejectionCode.TOO_LARGE, f"it goes on past {limit:,} bytes")
        manifest = VehicleManifest.open(Envelope.parse(data), _identity(primary))
        if (manifest.vehicle, manifest.primary) != (vehicle, primary.id):
            raise Rejected(RejectionCode.WRONG_VEHICLE, f"it is from {manifest.primary!r}")
        envelopes = manifest.report_envelopes()
        senders = [EcuReport.read_unverified(envelope).ecu for envelope in envelopes]
        if sorted(senders + manifest.silent) != sorted(ecu.id for ecu in ecus):
            detail = "it does not account exactly once for each ECU in the inventory"
            raise Rejected(RejectionCode.WRONG_VEHICLE, detail)
        # The Primary's counter is all that keeps the manifest itself from being replayed.
        if primary.id in manifest.silent:
            raise Rejected(RejectionCode.MALFORMED, "it has no report from the Primary")
    by_sender = dict(zip(senders, envelopes, strict=True))
    heard = [ecu for ecu in ecus if ecu.id in by_sender]
    return manifest, {ecu.id: _verified_report(by_sender[ecu.id], ecu, now) for ecu in heard}


def _verified_report(envelope: Envelope, ecu: EcuRow, now: datetime) -> EcuReport:
    with concerning(report_subject(ecu.id)):
        report = EcuReport.open(envelope, _identity(ecu))
        if report.vehicle != ecu.vehicle:
            raise Rejected(RejectionCode.WRONG_VEHICLE, f"it is from {report.vehicle!r}")
        if report.hardware != ecu.hardware:
            raise Rejected(RejectionCode.WRONG_HARDWARE, f"it is from a {report.hardware!r}")
        if report.counter <= ecu.report_counter:
            raise Rejected(RejectionCode.REPLAYED, f"counter {report.counter} was already used")
        # An old time is allowed: an ECU that was denied the time must still be able to say so.
        if report.time > now:
            raise Rejected(RejectionCode.UNTRUSTED_TIME, "its time has not been attested yet")
    return report


def _identity(ecu: EcuRow) -> Authority:
    return sole_authority(PublicKey.from_pem(pem) for pem in ecu.public_keys)
