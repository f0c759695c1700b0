"""Telling the Director what the vehicle runs (5.4.2.1)."""

import json
from collections.abc import Mapping

from ota_core.errors import concerning
from ota_core.uptane.envelope import Envelope
from ota_core.uptane.messages import EcuReport, VehicleManifest
from vehicle_client.ecu import Ecu
from vehicle_client.members import Reporter
from vehicle_client.uplink import Uplink


def send_manifest(
    uplink: Uplink, primary: Ecu, ecus: Mapping[str, Reporter]
) -> dict[str, EcuReport]:
    """Return what each ECU said. Only the Director holds the keys to verify that."""
    signed = {name: ecu.report() for name, ecu in ecus.items()}
    reports = {}
    for name, data in signed.items():
        with concerning(f"report of {name}"):
            reports[name] = EcuReport.read_unverified(Envelope.parse(data))
    manifest = VehicleManifest(
        vehicle=primary.config.vehicle,
        primary=primary.config.id,
        reports=[json.loads(data) for data in signed.values()],
    )
    uplink.send_manifest(manifest.seal(primary.identity))
    for name, report in reports.items():
        if report.rejection:
            ecus[name].clear_rejection()
    return reports
