"""Pair one ECU's old image with the others' new ones: all genuine, but never meant together."""

import json

from attacker.attack import Attack, Exchange, Situation, Substitute
from attacker.goals import Mixes
from ota_core.uptane.layout import Repository, Role


class MixAndMatch(Attack):
    kind = "mix-and-match"
    image = "replayed"

    def __init__(self, situation: Situation) -> None:
        _, self._old = situation.oldest_capture()
        self._situation = situation
        self._files: dict[str, Substitute] = {}
        self.goal = Mixes()
        self.method = (
            "The attacker passes on the live Timestamp and Snapshot, and splices the old entry "
            f"for {self._old.image.name} into the new Targets."
        )

    def intercept(self, exchange: Exchange) -> Substitute | None:
        situation = self._situation
        if exchange.path == situation.poll_path and situation.pending():
            victim, recorder = situation.victim, situation.recorder
            live = recorder.listing(victim, Repository.DIRECTOR, exchange.honest_body()).targets
            spliced = json.loads(live.data)
            spliced["signed"]["targets"] = {
                target.image.name: target.to_tuf().to_dict()
                for target in situation.directed_with(self._old)
            }
            path = situation.path(Repository.DIRECTOR, Role.TARGETS, live.version)
            self._files = {
                path: json.dumps(spliced, separators=(",", ":")).encode(),
                victim.routes.target(self._old.file_name): recorder.package(self._old),
            }
        return self._files.get(exchange.path)
