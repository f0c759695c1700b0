"""Remove the post-quantum half of a hybrid signature, to see whether the classical half will do."""

import json
from dataclasses import replace
from pathlib import Path

from attacker.attack import Attack, Exchange, Situation, Substitute
from attacker.goals import Accepts
from ota_core.crypto.algorithms import ALGORITHMS, Family
from ota_core.package.layout import Preamble
from ota_core.uptane.layout import Repository, Role
from ota_core.uptane.metadata import authority
from ota_core.uptane.targets import Target
from ota_service.messages.errors import Conflict


class StripPq(Attack):
    """It strips the Timestamp, which no hash pins, and any pending package."""

    kind = "strip-pq"

    def __init__(self, situation: Situation) -> None:
        root = situation.recorder.roots(situation.victim, Repository.DIRECTOR)[-1]
        keys = authority(root.signed, Role.TIMESTAMP, ALGORITHMS).keys
        self._pq_ids = {name for name, key in keys.items() if key.algorithm.family is Family.PQ}
        if self._pq_ids in (set(), keys.keys()):
            raise Conflict("the program does not sign with a hybrid suite")
        self._situation = situation
        self.goal = Accepts()
        self.method = (
            "The attacker removes the post-quantum signature and leaves the classical one."
        )

    def intercept(self, exchange: Exchange) -> Substitute | None:
        pending = self._situation.pending()
        if pending and not pending.is_encrypted and exchange.request.target == pending.file_name:
            return self._stripped_package(pending)
        if exchange.path == self._situation.poll_path:
            outer = json.loads(exchange.honest_body())
            kept = [each for each in outer["signatures"] if each["keyid"] not in self._pq_ids]
            return json.dumps(outer | {"signatures": kept}).encode()
        return None

    def _stripped_package(self, target: Target) -> Path:
        def strip(genuine: Preamble) -> Preamble:
            # The header is signed, so the PQ signature's place stays, and is left empty.
            return replace(genuine, signatures={**genuine.signatures, Family.PQ: b""})

        recipe, package = (self.kind, target.sha256), self._situation.recorder.package(target)
        return self._situation.forge.reworked(recipe, target.image.name, package, strip).path
