"""Small images for the copies, shaped like a scenario's own."""

from ota_core.config.fields import MAX_COUNTER
from ota_core.io.streams import sha256_of
from ota_core.package.image import Image
from pqota.fleet.firmware import generated
from pqota.runner.simulation import Simulation
from pqota.scenario.model.fleet import ImageSpec
from pqota.scenario.model.schema import Scenario

_BYTES = 4096
_MAX_STEM = 70  # of a name, so that its ending still fits


class ProbeImages:
    def __init__(self, twin: Simulation, scenario: Scenario) -> None:
        self._program = twin.program
        self._scenario = scenario
        self._published: dict[str, Image] = {}

    def publish(self, name: str, like: ImageSpec) -> Image:
        """All have one release counter, above the scenario's, so they install in any order."""
        if name not in self._published:
            highest = max((each.release for each in self._scenario.images.values()), default=0)
            changes = {"release": min(highest + 1, MAX_COUNTER), "conflicts": None}
            stem = name if len(name) <= _MAX_STEM else sha256_of([name.encode()])
            image, digest = generated(f"probe {name}", _BYTES), self._scenario.digest
            spec = like.model_copy(update=changes)
            self._published[name] = self._program.publish(
                f"{stem}.probe", spec, digest, image
            ).image
        return self._published[name]

    def plain(self, hardware: str, *, encrypted: bool = False) -> Image:
        spec = ImageSpec(hardware=hardware, release=0, size=_BYTES, encrypted=encrypted)
        return self.publish(f"image-{sha256_of([hardware.encode()])[:8]}", spec)
