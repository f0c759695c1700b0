"""Telling the Director what the vehicle runs (5.4.2.1)."""

import json
from collections.abc import Mapping
from contextlib import suppress

from ota_core.errors import Rejected, Unavailable
from ota_core.uptane.envelope import Envelope
from ota_core.uptane.messages import EcuReport, VehicleManifest
from vehicle_client.ecu import Ecu
from vehicle_client.members import Reporter
from vehicle_client.uplink import Uplink


def send_manifest(
    uplink: Uplink, primary: Ecu, ecus: Mapping[str, Reporter], waiting: str | None = None
) -> dict[str, EcuReport]:
    """Return what each ECU that answered said. Only the Director has the keys to verify that."""
    signed, reports = [], {}
    for name, ecu in ecus.items():
        try:
            data = ecu.report()
            reports[name] = EcuReport.read_unverified(Envelope.parse(data))
        except (Unavailable, Rejected):
            continue
        signed.append(json.loads(data))
    manifest = VehicleManifest(
        vehicle=primary.config.vehicle,
        primary=primary.config.id,
        reports=signed,
        silent=[name for name in ecus if name not in reports],
        waiting=waiting,
    )
    uplink.send_manifest(manifest.seal(primary.identity))
    for name, report in reports.items():
        if report.rejection:
            with suppress(Unavailable):  # it will be reported twice, which is better than never
                ecus[name].clear_rejection()
    return reports
