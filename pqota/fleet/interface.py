"""What the runner needs of any fleet, whoever's client it runs and wherever."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping

from pqota.fleet.vehicles import Vehicle
from vehicle_client.simulation.api import LinkQuality, Observation

Progress = Callable[[str], None]


class Fleet(ABC):
    def __init__(self, vehicles: dict[str, Vehicle]) -> None:
        self.vehicles = vehicles

    @abstractmethod
    def provision(self, progress: Progress) -> None:
        """Set every vehicle up as its factory would, and enrol it with the Director."""

    @abstractmethod
    def poll(self, links: Mapping[str, LinkQuality]) -> Iterator[Observation]:
        """Run one update cycle on each vehicle named, over that link. Yield in any order."""
