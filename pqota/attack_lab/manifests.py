"""What a client has told the Director during a trial."""

from contextlib import suppress

from cloud_repo.director.manifests import authentic_manifest, require_fresh
from cloud_repo.inventory.identities import ReportingEcu, read_keys
from ota_core.errors import InvalidInput, Rejected
from ota_core.package.encryption import EncryptionKey
from ota_core.uptane.enrolment import EnrolmentRequest
from ota_core.uptane.envelope import Envelope, parsing
from ota_core.uptane.identity import fingerprint
from ota_core.uptane.messages import EcuReport, VehicleManifest
from pqota.attack_lab.rig import PRIMARY, VEHICLE, Rig
from pqota.attack_lab.serving.update import ENROLMENT, MANIFEST


def sent(rig: Rig, about: str = MANIFEST) -> list[bytes]:
    crossings = [*rig.provisioning, *(each for polled in rig.history for each in polled.crossings)]
    return [each.request for each in crossings if each.about == about]


def unverified_reports(rig: Rig) -> list[EcuReport]:
    """Those of the ECU on trial that can be read, oldest first."""
    reports: list[EcuReport] = []
    for data in sent(rig):
        with suppress(Rejected):
            manifest = VehicleManifest.read_unverified(Envelope.parse(data))
            reports += map(EcuReport.read_unverified, manifest.report_envelopes())
    return [each for each in reports if each.ecu == rig.ecu.id]


def encryption_key(rig: Rig) -> EncryptionKey | None:
    return next(filter(None, (each.encryption_key for each in unverified_reports(rig)[::-1])), None)


def verified_reports(rig: Rig) -> list[EcuReport]:
    """The Primary's, by the real Director's checks. Raise what it would refuse one with."""
    if not (enrolments := sent(rig, ENROLMENT)):
        raise InvalidInput("it never enrolled")
    with parsing():
        pems = EnrolmentRequest.model_validate_json(enrolments[-1]).public_keys[PRIMARY.id]
    known = fingerprint(read_keys(PRIMARY.id, pems))
    ecus = [ReportingEcu(PRIMARY.id, PRIMARY.hardware, True, known, pems, None)]
    reports: list[EcuReport] = []
    for manifest in sent(rig):
        _, heard = authentic_manifest(manifest, VEHICLE, ecus)
        require_fresh(heard, {PRIMARY.id: reports[-1].counter if reports else 0}, rig.now)
        reports.append(heard[PRIMARY.id].report)
    return reports
