"""Keep a vehicle on the metadata that it has, so that it never hears of a release."""

from datetime import timedelta

from attacker.attack import Attack, Exchange, Situation, Substitute
from attacker.goals import Withholds
from attacker.tactics.impostor import LISTING_ROLES, Impostor
from ota_core.uptane import issuing
from ota_core.uptane.layout import Repository, Role
from ota_core.uptane.targets import entries


class Freeze(Attack):
    """Alone, it lasts until the Timestamp expires. Each stolen key makes it last longer."""

    kind = "freeze"
    keys = "optional"

    def __init__(self, situation: Situation) -> None:
        victim = situation.victim
        self._situation = situation
        self._director = director = Impostor(situation, Repository.DIRECTOR, [victim.primary])
        seen = victim.timestamp.data if victim.timestamp else None
        self._frozen = situation.recorder.listing(victim, Repository.DIRECTOR, seen)
        self._files = {situation.poll_path: self._frozen.timestamp.data}
        self._stops_time = director.can_sign(Role.TIME) and not director.can_sign(*LISTING_ROLES)
        self.goal = Withholds()
        if director.can_sign(*LISTING_ROLES):
            self.method = "The attacker signs fresh Director metadata that lists the old images."
        elif self._stops_time:
            self.method = "The attacker replays the last Timestamp, and signs a time that stands."
        elif director.can_sign(Role.TIMESTAMP):
            self.method = "The attacker signs fresh Timestamps for the old Snapshot."
        else:
            self.method = "The attacker replays the last Timestamp."

    def intercept(self, exchange: Exchange) -> Substitute | None:
        if exchange.path == self._situation.victim.routes.time and self._stops_time:
            last_moment = self._frozen.timestamp.signed.expires - timedelta(seconds=1)
            return self._director.attest(exchange, min(self._situation.recorder.now(), last_moment))
        if exchange.path == self._situation.poll_path and not self._stops_time:
            self._renew(exchange.honest_body())
        return self._files.get(exchange.path) or self._director.intercept(exchange)

    def _renew(self, timestamp: bytes) -> None:
        situation, director = self._situation, self._director
        if not director.can_sign(Role.TIMESTAMP):
            return
        live = situation.recorder.listing(situation.victim, Repository.DIRECTOR, timestamp)
        if director.can_sign(*LISTING_ROLES):
            self._files = director.listing(live, entries(self._frozen.targets.signed))
            return
        self._files[situation.poll_path] = issuing.issue_timestamp(
            live.timestamp.version,
            situation.recorder.now(),
            self._frozen.timestamp.signed.snapshot_meta,
            director.signers(Role.TIMESTAMP),
            situation.victim.routes.vehicle,
        )
