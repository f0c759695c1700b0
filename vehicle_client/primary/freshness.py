"""Noticing that fresh signed metadata has stopped coming, whatever unsigned excuse is given."""

from contextlib import suppress

from ota_core.errors import Rejected, RejectionCode, Unavailable
from ota_core.uptane.issuing import LIFETIMES
from ota_core.uptane.layout import Repository, Role
from vehicle_client.ecu.checks import Ecu
from vehicle_client.metadata.trust_store import Absent
from vehicle_client.primary.ucm.journal import Journal, Outage

PATIENCE = LIFETIMES[Role.TIMESTAMP]


class Freshness:
    """For one cycle. Nothing is written while all is well."""

    def __init__(self, ecu: Ecu, journal: Journal, patient_cycles: int) -> None:
        self._ecu = ecu
        self._journal = journal
        self._patient_cycles = patient_cycles
        self._outage = journal.outage or Outage(since=ecu.state.time)
        self._is_fresh = self._has_missed = False

    def refreshed(self) -> None:
        self._is_fresh = True
        self._journal.note_outage(None)

    def missed(self, trouble: Unavailable) -> None:
        """The time came, but not the metadata. One broken request is no cause for an alarm."""
        self._has_missed = True
        is_lasting, is_overdue = isinstance(trouble, Absent) or self._outage.cycles, self._is_late()
        if is_lasting or is_overdue:
            self._outage.reason = f"{self._complaint}: {trouble}"
            self._journal.note_outage(self._outage)
        if is_lasting and is_overdue:
            raise Rejected(RejectionCode.EXPIRED, f"{self._complaint}: {trouble}")

    def verdict(self, *, has_rejected: bool) -> str | None:
        """At the cycle's end. If even the time is withheld, only the count of cycles can tell."""
        if self._is_fresh:
            return None
        self._outage.cycles += 1
        if has_rejected and not self._has_missed:
            self._outage.reason = None  # an earlier cycle's; now the alarm says why
        with suppress(OSError):  # on a full disk, the result says so already
            self._journal.note_outage(self._outage)
        is_stale = self._outage.cycles >= self._patient_cycles or self._is_late()
        return self._complaint if is_stale else None

    @property
    def _complaint(self) -> str:
        return f"no fresh signed metadata since {self._outage.since:%Y-%m-%d %H:%M} UTC"

    def _is_late(self) -> bool:
        now = self._ecu.state.time
        with suppress(Rejected, OSError):  # a damaged store is told of by itself
            if self._ecu.root_chains[Repository.DIRECTOR].open().has_expired_timestamp(now):
                return True
        return now - self._outage.since >= PATIENCE
