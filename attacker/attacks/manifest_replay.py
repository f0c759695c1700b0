"""Send the Director an old, genuine manifest in place of each new one."""

from dataclasses import replace

from attacker.attack import Attack, Exchange, Situation, Status, Substitute
from attacker.goals import MisleadsDirector
from ota_core.errors import Unavailable
from ota_service.messages.errors import Conflict


class ManifestReplay(Attack):
    kind = "manifest-replay"

    def __init__(self, situation: Situation) -> None:
        if not situation.victim.capture.manifests:
            raise Conflict(f"the attacker has no manifest of {situation.victim.routes.vehicle}")
        self._situation = situation
        self._old = situation.recorder.store.path(situation.victim.capture.manifests[0])
        self.goal = MisleadsDirector()
        self.method = "The attacker sends the Director the vehicle's first manifest again."

    def intercept(self, exchange: Exchange) -> Substitute | None:
        if exchange.path != self._situation.victim.routes.manifest:
            return None
        reply = self._situation.recorder.ask(replace(exchange.request, body=self._old.read_bytes()))
        reply.read()
        if reply.status not in (200, 204, 422):  # neither taken nor refused, so never read
            raise Unavailable(f"HTTP status {reply.status} for a replayed manifest")
        return Status(204)
