"""Expiry and time. Nothing that has expired is believed, and the time is not the attacker's."""

from datetime import timedelta

from ota_core.crypto.algorithms import Family
from ota_core.uptane.layout import KeyRole, Repository
from pqota.attack_lab.features import Feature
from pqota.attack_lab.rig import DAY, HOUR, Rig
from pqota.attack_lab.serving.drafts import ABSENT, near_miss, nothing
from pqota.attack_lab.serving.keys import invalidly
from pqota.attack_lab.serving.program import repository_of
from pqota.attack_lab.trial import (
    DOCUMENTS,
    ROOTS,
    SNAPSHOTS,
    TARGETS,
    TIMESTAMPS,
    by_file,
    title_of,
    trial,
)

_TIME = KeyRole.DIRECTOR_TIME
_TIME_CLAUSE = "Uptane 5.4.3.1; formats.md, Signed messages"
_EXPIRY_CLAUSES = by_file(
    root="TUF 5.3.10, Uptane 5.4.4.3",
    timestamp="TUF 5.4.4, Uptane 5.4.4.4",
    snapshot="TUF 5.5.6, Uptane 5.4.4.5",
    targets="TUF 5.6.5, Uptane 5.4.4.6",
)


@trial("{role}-expiry", _EXPIRY_CLAUSES, each=DOCUMENTS)
def expiry(rig: Rig, role: str) -> None:
    """The client refuses {file} if it has expired."""
    with rig.attack(f"{title_of(role)}, which expired an hour ago", role) as update:
        update[role].expire_at(rig.now - HOUR)


@trial("{role}-expiry", _EXPIRY_CLAUSES, each=ROOTS)
def root_expiry(rig: Rig, role: str) -> None:
    """The client stops if the newest Root of {repository} has expired."""
    rig.provision()
    rig.program.next_root(repository_of(role)).expire_at(rig.now - HOUR)
    with rig.attack("a new Root that expired an hour ago", role, twice=True):
        pass
    rig.program.next_root(repository_of(role))


@trial("{role}-stored-expiry", _EXPIRY_CLAUSES, Feature.TIME, each=DOCUMENTS)
def stored_expiry(rig: Rig, role: str) -> None:
    """The stored copy of {file} expires too, by the attested time and to the second."""
    with rig.withheld() as held:
        held[role].expire_at(expires := rig.now + DAY)
    rig.now = expires - timedelta(seconds=1)
    with rig.attack(f"{title_of(role)} again, at the moment that it expires", _TIME) as update:
        update.replay(held, role)


@trial("{role}-stored-expiry", _EXPIRY_CLAUSES, each=ROOTS)
def stored_root_expiry(rig: Rig, role: str) -> None:
    """The client stops once the Root of {repository} that it already trusts has expired."""
    with rig.factory() as shipped:
        shipped[role].expire_at(rig.now - HOUR)
    with rig.attack("no newer Root, an hour after the factory's expired"):
        pass
    rig.program.next_root(repository_of(role))


@trial("freeze", "TUF 5.4.4, Uptane 4.3.2")
def freeze(rig: Rig) -> None:
    """The metadata that a vehicle left the factory with does not last for ever."""
    with rig.factory() as shipped:
        shipped.offers = [rig.new_offer()]
        for role in (*TIMESTAMPS, *SNAPSHOTS, *TARGETS):
            shipped[role].expire_at(rig.now - HOUR)
    with rig.attack("the factory's metadata, an hour after it expired", *TIMESTAMPS) as update:
        update.replay(shipped, *TIMESTAMPS)


@trial("time-nonce", _TIME_CLAUSE, Feature.TIME)
def time_nonce(rig: Rig) -> None:
    """The attested time answers a nonce that the client has just made up."""
    first = rig.install()
    with rig.attack("the attestation of the last poll", _TIME) as update:
        update.attestation = first[_TIME].data
    with rig.attack("an attestation for another nonce", _TIME) as update:
        update[_TIME].put("nonces", lambda nonces: [*map(near_miss, nonces)])
    with rig.attack("an attestation for no nonce", _TIME) as update:
        update[_TIME].put("nonces", [])


@trial("time-rollback", _TIME_CLAUSE, Feature.TIME)
def time_rollback(rig: Rig) -> None:
    """The attested time never falls, after a restart or under a new Root with the same key."""
    with rig.attack("a time from before the vehicle was made", _TIME) as update:
        update.now -= 2 * DAY + HOUR
    rig.now += 10 * DAY
    latest = rig.install("an honest update, ten days from now").now
    with rig.attack("a time one second before the last", _TIME) as update:
        update.now = latest - timedelta(seconds=1)
    rig.program.next_root(Repository.DIRECTOR, KeyRole.DIRECTOR_TIMESTAMP)
    with rig.attack("a new Root that keeps the time key, and an earlier time", _TIME) as update:
        update.now = latest - DAY


@trial("time-required", "Uptane 5.4.2.2", Feature.TIME, Feature.PRIMARY)
def time_required(rig: Rig) -> None:
    """Without an attested time the cycle ends, and does not go on by an older one."""
    rig.provision()
    expires = rig.now + DAY
    rig.now += 2 * DAY
    for status in (404, 503):
        what = f"status {status} for the time, and metadata that has expired by the true time"
        with rig.attack(what, _TIME) as update:
            update[_TIME].sending = nothing(status)
            for role in (*TIMESTAMPS, *TARGETS):
                update[role].expire_at(expires)


@trial("time-type", _TIME_CLAUSE, Feature.TIME)
def time_type(rig: Rig) -> None:
    """What the time key has signed counts as the time only if it says that it is."""
    for what, stated in {"another `_type`": "ecu-report", "no `_type`": ABSENT}.items():
        with rig.attack(f"an attestation with {what}", _TIME) as update:
            update[_TIME].put("_type", stated)


@trial("time-spoof", _TIME_CLAUSE, Feature.TIME)
def time_spoof(rig: Rig) -> None:
    """A forged time is not kept, and a new time key undoes a thief's time, but only once."""
    rig.install()
    with rig.groundwork("a badly signed time, a year ahead", _TIME) as update:
        update.offers, update[_TIME].signing = [], invalidly(*Family)
        update.now += 365 * DAY
    with rig.recovery("an honest update", harm="A forged time has locked it out."):
        pass
    with rig.groundwork("a time a year ahead, signed with a stolen key", _TIME) as update:
        update.offers = []
        update.now += 365 * DAY
    harm = "A thief of the time key has locked it out."
    with rig.recovery("a Root that replaces the time key, and the true time", harm=harm):
        rig.program.next_root(Repository.DIRECTOR, _TIME)
    with rig.attack("a time that falls, under the new time key", _TIME) as update:
        update.now -= HOUR
