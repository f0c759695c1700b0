"""What every service counts about its requests. No label's value comes from a caller."""

from collections.abc import Callable

import prometheus_client
from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

_METHODS = frozenset({"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"})
_SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60)
_Series = tuple[Callable[[float], None], ...]


class RequestMetrics:
    def __init__(self, registry: CollectorRegistry) -> None:
        prometheus_client.disable_created_metrics()  # type: ignore[no-untyped-call]
        ProcessCollector(registry=registry)
        by_route = ("method", "route")
        self._requests = Counter(
            "pqota_http_requests", "Requests finished", (*by_route, "status"), registry=registry
        )
        self._seconds = Histogram(
            "pqota_http_request_duration_seconds",
            "From a request's head to its reply's last byte",
            by_route,
            buckets=_SECONDS,
            registry=registry,
        )
        self._received = Counter(
            "pqota_http_received_bytes", "Bytes of request bodies read", by_route, registry=registry
        )
        self._sent = Counter(
            "pqota_http_sent_bytes", "Bytes of reply bodies sent", by_route, registry=registry
        )
        self.in_progress = 0
        Gauge(
            "pqota_http_requests_in_progress", "Requests being answered", registry=registry
        ).set_function(lambda: self.in_progress)
        self._series: dict[tuple[str, str, int], _Series] = {}  # looking labels up is slow

    def record(
        self, method: str, route: str, status: int, seconds: float, received: int, sent: int
    ) -> None:
        key = (method if method in _METHODS else "other", route, status)
        if key not in self._series:
            self._series[key] = (
                self._requests.labels(*key).inc,
                self._seconds.labels(*key[:2]).observe,
                self._received.labels(*key[:2]).inc,
                self._sent.labels(*key[:2]).inc,
            )
        count, observe, add_received, add_sent = self._series[key]
        count(1)
        observe(seconds)
        if received:
            add_received(received)
        if sent:
            add_sent(sent)
