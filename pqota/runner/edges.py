"""What each of a scenario's own edges did, by its metrics."""

from collections import Counter

from prometheus_client.parser import text_string_to_metric_families

from ota_service.client.service import ServiceClient
from pqota.results.models import EdgeResult
from pqota.runner.field import Field


def edge_results(field: Field) -> list[EdgeResult]:
    """Without the stack's own edge, which serves other runs too."""
    sizes = Counter(vehicle.group.edge for vehicle in field.fleet.values())
    regions = field.program.placement.regions
    return [_result(name, sizes[name], region.edge) for name, region in regions.items() if name]


def _result(name: str, vehicles: int, edge: ServiceClient) -> EdgeResult:
    families = text_string_to_metric_families(edge.send("GET", "/metrics").decode())
    samples = {
        (sample.name, sample.labels.get("outcome")): int(sample.value)
        for family in families
        for sample in family.samples
        if sample.name.startswith("pqota_edge_")
    }
    return EdgeResult(
        name=name,
        vehicles=vehicles,
        hits=samples["pqota_edge_replies_total", "hit"],
        misses=samples["pqota_edge_replies_total", "miss"],
        origin_fetches=samples["pqota_edge_fetches_total", None],
        passed_through=samples["pqota_edge_replies_total", "pass"],
    )
