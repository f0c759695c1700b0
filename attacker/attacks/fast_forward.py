"""Sign a Timestamp with the highest version there is, so that every honest one is a rollback."""

from tuf.api.metadata import Timestamp

from attacker.attack import Attack, Exchange, Situation, Substitute
from attacker.goals import TrustsVersion
from attacker.tactics.impostor import Impostor
from ota_core.config.fields import MAX_COUNTER
from ota_core.uptane import issuing
from ota_core.uptane.layout import Repository, Role
from ota_core.uptane.metadata import parse


class FastForward(Attack):
    kind = "fast-forward"
    keys = "optional"

    def __init__(self, situation: Situation) -> None:
        self._situation = situation
        self._director = Impostor(situation, Repository.DIRECTOR, [situation.victim.primary])
        self.goal = TrustsVersion(version=MAX_COUNTER)
        key = "a trusted key" if self._director.can_sign(Role.TIMESTAMP) else "its own keys"
        self.method = f"The attacker signs Timestamp version {MAX_COUNTER:,} with {key}."

    def intercept(self, exchange: Exchange) -> Substitute | None:
        if exchange.path != self._situation.poll_path:
            return self._director.intercept(exchange)
        live = parse(Timestamp, exchange.honest_body()).signed
        return issuing.issue_timestamp(
            MAX_COUNTER,
            self._situation.recorder.now(),
            live.snapshot_meta,
            self._director.signers(Role.TIMESTAMP),
            self._situation.victim.routes.vehicle,
        )
