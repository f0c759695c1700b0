"""What expires when."""

from collections.abc import Iterator

from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from cloud_repo.api import Expiries, Expiry, ExpiryState
from cloud_repo.images.catalogue import Catalogue
from cloud_repo.programs.registry import Program, Programs
from cloud_repo.programs.series import MetadataSeries
from cloud_repo.storage.tables import as_time
from ota_core.errors import Unavailable
from ota_core.uptane.issuing import is_due
from ota_core.uptane.layout import Repository, Role
from ota_service.messages.errors import NotFound


def expiries(program: Program) -> Expiries:
    """Offline documents alone, soonest first: the online ones are renewed as they are asked for."""
    image, director = (
        MetadataSeries(program, Repository.IMAGE),
        MetadataSeries(program, Repository.DIRECTOR),
    )
    found = [
        ("director/root", Role.ROOT, director.find(Role.ROOT)),
        ("image/root", Role.ROOT, image.find(Role.ROOT)),
        ("image/targets", Role.TARGETS, image.find(Role.TARGETS)),
        *((f"supplier/{n}", Role.TARGETS, image.find(n)) for n in Catalogue(program).roles),
    ]
    documents = []
    for name, role, row in found:
        if row is None:
            documents.append(
                Expiry(name=name, version=None, expires=None, urgency=ExpiryState.MISSING)
            )
            continue
        expires = as_time(row.expires)
        urgency = ExpiryState.RENEW if is_due(role, expires, program.now) else ExpiryState.FINE
        if expires <= program.now:
            urgency = ExpiryState.EXPIRED
        documents.append(Expiry(name=name, version=row.version, expires=expires, urgency=urgency))
    documents.sort(key=lambda each: each.expires.timestamp() if each.expires else 0)
    return Expiries(now=program.now, documents=documents)


class ExpiryMetrics(Collector):
    """For an alert, since nobody runs a command on a quiet stack."""

    def __init__(self, programs: Programs) -> None:
        self._programs = programs

    def collect(self) -> Iterator[GaugeMetricFamily]:
        gauge = GaugeMetricFamily(
            "pqota_metadata_seconds_left",
            "Until an offline document expires.",
            labels=["program", "document"],
        )
        try:
            for name in self._programs.real_ones():
                with self._programs.reading(name) as program:
                    for each in expiries(program).documents:
                        left = (each.expires or program.now) - program.now
                        gauge.add_metric([name, each.name], left.total_seconds())
        except (Unavailable, NotFound):
            return  # the other metrics matter most when the database is down
        yield gauge
