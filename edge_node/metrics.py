"""The cache's own metrics, read when they are scraped."""

from collections.abc import Iterator

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from edge_node.cache import EdgeCache


class CacheMetrics(Collector):
    def __init__(self, cache: EdgeCache) -> None:
        self._cache = cache

    def collect(self) -> Iterator[Metric]:
        replies = CounterMetricFamily("pqota_edge_replies", "Replies", labels=["outcome"])
        for outcome, count in self._cache.outcomes.items():
            replies.add_metric([outcome], count)
        yield replies
        store = self._cache.store
        for name, meaning, value in (
            ("fetches", "Fetches into the cache", self._cache.fetcher.fetches),
            ("evictions", "Entries removed to make room", store.evictions),
            ("damaged_entries", "Entries dropped for failing a check", store.damaged),
            ("write_failures", "Entries that the disk would not take", store.write_failures),
        ):
            yield CounterMetricFamily(f"pqota_edge_{name}", meaning, value)
        for name, meaning, value in (
            ("entries", "Entries held or being fetched", len(store)),
            ("disk_bytes", "Their size on disk", store.disk_bytes),
            ("disk_limit_bytes", "The limit on that size", store.disk_limit),
            ("memory_bytes", "Checked blocks held in memory", store.memory_bytes),
        ):
            yield GaugeMetricFamily(f"pqota_edge_{name}", meaning, value)
