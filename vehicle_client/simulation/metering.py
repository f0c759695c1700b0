"""How much processor time an ECU spends on signatures and package hashes."""

import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial

from ota_core.keys.quorum import Quorum
from ota_core.package.layout import PackageContents
from ota_core.uptane.envelope import Authority, Envelope
from vehicle_client.ecu.signature_checks import SignatureChecks
from vehicle_client.ports import Sink, Stopwatch


class MeteredChecks(SignatureChecks):
    def __init__(self, stopwatch: Stopwatch = time.thread_time) -> None:
        self._stopwatch = stopwatch
        self.seconds = 0.0

    def verify_envelope(self, envelope: Envelope, authority: Authority) -> None:
        with self._counted(1):
            super().verify_envelope(envelope, authority)

    def verify_package(
        self, package: Iterable[bytes], quorums: Sequence[Quorum], sink: Sink
    ) -> PackageContents:
        """Reading, decrypting and flashing happen within the check, and are no part of it."""
        left_out = self._counted(-1)
        read = left_out(partial(next, iter(package), None))
        with self._counted(1):
            return super().verify_package(iter(read, None), quorums, left_out(sink))

    @contextmanager
    def _counted(self, sign: int) -> Iterator[None]:
        started = self._stopwatch()
        try:
            yield
        finally:
            self.seconds += sign * (self._stopwatch() - started)
