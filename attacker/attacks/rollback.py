"""Replay old metadata and an old package, all validly signed."""

from attacker.api import Goal
from attacker.attack import Attack, Situation, Substitute
from ota_service.relay import VehicleRequest


class Rollback(Attack):
    """Roots, time and the manifest pass through live, so nothing else looks amiss."""

    kind = "rollback"
    replays = True

    def __init__(self, situation: Situation) -> None:
        check_in, target = situation.oldest_capture()
        self._replayed: dict[str, Substitute] = {
            **check_in.files,
            situation.victim.routes.target(target.file_name): situation.recorder.package(target),
        }
        self.goal = Goal(sha256=target.image.sha256, release=target.image.release)

    def intercept(self, request: VehicleRequest) -> Substitute | None:
        return self._replayed.get(request.path)
