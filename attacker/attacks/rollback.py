"""Replay old metadata and an old package, all validly signed."""

from attacker.attack import Exchange, Situation, Substitute
from attacker.tactics.impostor import LISTING_ROLES
from attacker.tactics.injection import Injection


class Rollback(Injection):
    """Roots, time and the manifest pass through live, so nothing else looks amiss."""

    kind = "rollback"
    image = "replayed"

    def __init__(self, situation: Situation) -> None:
        super().__init__(situation)
        check_in, target = situation.oldest_capture()
        package, name = self.genuine_package(target), target.image.name
        self._replayed: dict[str, Substitute] | None = None
        if self.director.can_sign(*LISTING_ROLES):
            self.inject(package, f"directs the genuine old {name}")
            return
        self.inject(package, f"replays the genuine old metadata and package of {name}")
        self._replayed = {
            **situation.recorder.replay(check_in),
            situation.victim.routes.target(target.file_name): package.path,
        }

    def intercept(self, exchange: Exchange) -> Substitute | None:
        if self._replayed is None:
            return super().intercept(exchange)
        return self._replayed.get(exchange.path)
