"""Whose a request may be, when neither a header nor its path names a vehicle.

The Image repository's routes and the time name none, and the vehicle port pools its connections.
But a poll also visits the Director, whose routes do.
"""

import threading
from datetime import datetime, timedelta

from ota_core.io.clock import Clock
from ota_service.proxy.traffic import VehicleRequest

LONGEST_POLL = timedelta(minutes=10)


class Callers:
    """The last two vehicles that came without the header: enough to tell one from several."""

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._lock = threading.Lock()
        self._heard: dict[str, datetime] = {}  # the latest last

    def named_by(self, request: VehicleRequest) -> str | None:
        if request.vehicle or not (vehicle := request.resource.vehicle):
            return request.vehicle
        with self._lock:
            others = [each for each in self._heard.items() if each[0] != vehicle]
            self._heard = dict([*others[-1:], (vehicle, self._clock())])
        return vehicle

    def polling(self) -> set[str]:
        since = self._clock() - LONGEST_POLL
        return {vehicle for vehicle, heard in self._heard.items() if heard >= since}
