"""The states before activation. Nothing that runs is touched, so a rollout can still be dropped."""

from collections.abc import Mapping

from ota_core.errors import Rejected
from vehicle_client.ecu.checks import InstallReadiness
from vehicle_client.ports import Downloads
from vehicle_client.primary.cycle import Cycle
from vehicle_client.primary.ecu_handles import EcuHandle
from vehicle_client.primary.ucm.dependencies import check_dependencies
from vehicle_client.primary.ucm.journal import Journal, Rollout, State, Waiting
from vehicle_client.primary.ucm.transfer import Transfer
from vehicle_client.uplink.requests import Uplink


class Preparation:
    """One rollout, within one cycle. Each method does a state's work and names the next state."""

    def __init__(
        self,
        rollout: Rollout,
        journal: Journal,
        handles: Mapping[str, EcuHandle],
        downloads: Downloads,
        uplink: Uplink,
        cycle: Cycle,
    ) -> None:
        self._targets = rollout.targets
        self._journal = journal
        self._handles = handles
        self._downloads = downloads
        self._cycle = cycle
        self._transfers = {
            target.sha256: Transfer(target, downloads, uplink) for target in self._targets.values()
        }
        self._readiness: dict[str, InstallReadiness] = {}

    def transfer(self) -> State:
        # Asked first as well, so that no data is spent on an image that an ECU would refuse.
        self._require_ready()
        if (lack := self._missing() - self._downloads.free_bytes()) > 0:
            raise Waiting(f"the download needs {lack:,} more bytes of storage")
        for transfer in self._transfers.values():
            transfer.download(self._cycle.note)
        return State.AUTHENTICATE

    def authenticate(self) -> State:
        for transfer in self._transfers.values():
            try:
                transfer.authenticate()
            except Rejected as rejected:
                if not transfer.has_sources:
                    raise
                if transfer.source_is_to_blame:
                    self._cycle.note(rejected)
                return State.TRANSFER
        return State.EVALUATE

    def evaluate(self) -> State:
        self._require_ready()
        journal = self._journal
        check_dependencies(self._targets, journal.installed, journal.hardware, journal.entries)
        # A release that is on trial may yet stay, so this one must suit that outcome as well.
        on_trial = journal.on_trial
        images = journal.installed | {ecu: target.image for ecu, target in on_trial.items()}
        try:
            check_dependencies(self._targets, images, journal.hardware, journal.entries | on_trial)
        except Rejected as clash:
            raise Waiting(clash.detail) from clash
        return State.ASK

    def ask(self) -> State:
        """State management: the Primary speaks for the vehicle, and each ECU for itself."""
        primary = list(self._handles)[-1]
        for ecu in dict.fromkeys([primary, *self._targets]):
            if objection := self._handles[ecu].objection():
                raise Waiting(f"{ecu}: {objection}")
        return State.PROCESS

    def process(self) -> State:
        if self._missing():
            return State.TRANSFER
        self.evaluate()  # it may be many cycles since, and other releases may have come between
        for ecu, target in self._targets.items():
            if not self._readiness[ecu].is_staged:
                self._handles[ecu].stage(self._transfers[target.sha256].chunks())
        self.ask()  # writing flash takes a while, and the vehicle may have moved off
        return State.ACTIVATE

    def _require_ready(self) -> None:
        for ecu, target in self._targets.items():
            if ecu not in self._readiness:
                self._readiness[ecu] = self._handles[ecu].evaluate(target, self._missing())
            if obstacle := self._readiness[ecu].obstacle:
                raise Waiting(f"{ecu}: {obstacle}")

    def _missing(self) -> int:
        return sum(transfer.missing for transfer in self._transfers.values())
