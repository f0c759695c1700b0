"""Set a vehicle's clock far ahead. All metadata would then be expired, and time never falls."""

from datetime import timedelta

from attacker.attack import Attack, Exchange, Situation, Substitute
from attacker.goals import BelievesTime
from attacker.tactics.impostor import Bystander, Impostor
from ota_core.uptane.layout import Repository, Role

_LEAP = timedelta(days=150 * 365)  # further than any scenario can wait


class TimeSpoof(Attack):
    kind = "time-spoof"
    keys = "optional"

    def __init__(self, situation: Situation) -> None:
        self._path = situation.victim.routes.time
        ecus = situation.first_to_check
        self._director = Impostor(situation, Repository.DIRECTOR, ecus, [Role.TIME])
        self._bystander = Bystander(situation)
        self._time = situation.recorder.now() + _LEAP
        self.goal = BelievesTime(time=self._time)
        key = "a trusted key" if self._director.can_sign(Role.TIME) else "its own keys"
        self.method = f"The attacker answers the nonces with the year {self._time:%Y}, under {key}."

    def intercept(self, exchange: Exchange) -> Substitute | None:
        if exchange.path == self._path:
            return self._director.attest(exchange, self._time)
        return self._director.intercept(exchange) or self._bystander.intercept(exchange)
