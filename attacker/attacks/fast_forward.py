"""Sign a Timestamp with the highest version there is, so that every honest one is a rollback."""

from tuf.api.metadata import Timestamp

from attacker.attack import Attack, Exchange, Situation, Substitute
from attacker.goals import TrustsVersion
from attacker.tactics.impostor import Bystander, Impostor
from ota_core.config.fields import MAX_COUNTER
from ota_core.uptane import issuing
from ota_core.uptane.layout import Repository, Role
from ota_core.uptane.metadata import parse


class FastForward(Attack):
    """A partial verifier reads no Timestamp, so it is given such a Targets."""

    kind = "fast-forward"
    keys = "optional"

    def __init__(self, situation: Situation) -> None:
        self._situation = situation
        repository, ecus = situation.order.repository, situation.first_to_check
        is_partial = all(situation.condition(ecu).capabilities.is_partial for ecu in ecus)
        is_director = repository is Repository.DIRECTOR
        self._role = Role.TARGETS if is_partial and is_director else Role.TIMESTAMP
        self._path = situation.path(repository, Role.TIMESTAMP)
        self._files: dict[str, bytes] = {}
        self._impostor = Impostor(situation, repository, ecus, [self._role])
        self._bystander = Bystander(situation) if is_director else None
        self.goal = TrustsVersion(version=MAX_COUNTER)
        key = "a trusted key" if self._impostor.can_sign(self._role) else "its own keys"
        what = f"{'' if self._bystander else 'Image '}{self._role.title()}"
        deeds = [*self._impostor.describe(), f"signs {what} version {MAX_COUNTER:,} with {key}"]
        self.method = f"The attacker {' and '.join(deeds)}."

    def intercept(self, exchange: Exchange) -> Substitute | None:
        if exchange.path == self._path:
            self._files = self._forged(exchange.honest_body())
        return (
            self._files.get(exchange.path)
            or self._impostor.intercept(exchange)
            or (self._bystander.intercept(exchange) if self._bystander else None)
        )

    def _forged(self, timestamp: bytes) -> dict[str, bytes]:
        situation, victim = self._situation, self._situation.victim
        if self._role is Role.TARGETS:
            live = situation.recorder.listing(victim, Repository.DIRECTOR, timestamp)
            return self._impostor.listing(live, [], MAX_COUNTER)
        forged = issuing.issue_timestamp(
            MAX_COUNTER,
            situation.recorder.now(),
            parse(Timestamp, timestamp).signed.snapshot_meta,
            self._impostor.signers(Role.TIMESTAMP),
            victim.routes.vehicle if self._bystander else None,
        )
        return {self._path: forged}
