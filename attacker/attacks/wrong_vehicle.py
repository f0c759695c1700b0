"""Serve a vehicle the Director's genuine metadata for another one."""

from attacker.attack import Attack, Exchange, Situation, Substitute
from attacker.goals import Runs
from attacker.recording.capture import CaptureStore
from ota_core.uptane.layout import Repository, Role
from ota_core.uptane.routes import Routes
from ota_core.uptane.targets import Target
from ota_service.messages.errors import Conflict
from ota_service.proxy.traffic import VehicleRequest


class WrongVehicle(Attack):
    kind = "wrong-vehicle"
    image = "published"

    def __init__(self, situation: Situation) -> None:
        self._situation = situation
        self._donor, target = _donor(situation)
        self.goal = Runs.image(target.image)
        self.method = (
            f"The attacker serves the live metadata of {self._donor}, "
            f"which is directed to run {target.image.name}."
        )

    def intercept(self, exchange: Exchange) -> Substitute | None:
        request = exchange.request
        name = request.resource.metadata(Repository.DIRECTOR)
        if name is None or name.role is Role.ROOT:
            return None
        path = Routes(request.program, self._donor).metadata(Repository.DIRECTOR, name)
        reply = self._situation.recorder.ask(VehicleRequest.parse("GET", path, request.vehicle))
        body = reply.read()
        return body if reply.status == 200 else None


def _donor(situation: Situation) -> tuple[str, Target]:
    own = {target.image for target in situation.victim.directed}
    for donor, target in situation.once("donors", lambda: _donors(situation.recorder.store)):
        fits = situation.hardware in target.hardware_ids and target.image not in own
        if fits and situation.order.image in (None, target.image.name):
            return donor, target
    wanted = situation.order.image or f"another image for {situation.hardware}"
    raise Conflict(f"the attacker has seen no other vehicle being sent {wanted}")


def _donors(store: CaptureStore) -> list[tuple[str, Target]]:
    """For each package, the first vehicle that is directed to run it."""
    first: dict[object, tuple[str, Target]] = {}
    for capture in map(store.load, store.vehicles()):
        for target in capture.directed:
            first.setdefault((target.sha256, target.image), (capture.vehicle, target))
    return list(first.values())
