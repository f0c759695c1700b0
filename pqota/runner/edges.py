"""What each of a scenario's own edges did, by its metrics."""

from prometheus_client.parser import text_string_to_metric_families

from ota_service.client import ServiceClient


def edge_counts(edge: ServiceClient) -> dict[str, int]:
    families = text_string_to_metric_families(edge.send("GET", "/metrics").decode())
    samples = {
        (sample.name, sample.labels.get("outcome")): int(sample.value)
        for family in families
        for sample in family.samples
        if sample.name.startswith("pqota_edge_")
    }
    return {
        "hits": samples["pqota_edge_replies_total", "hit"],
        "misses": samples["pqota_edge_replies_total", "miss"],
        "passed_through": samples["pqota_edge_replies_total", "pass"],
        "origin_fetches": samples["pqota_edge_fetches_total", None],
    }
