"""Power is cut at every write of an update in turn, on the board's own file code."""

import os
from pathlib import Path

import pytest

from ota_core import Rejected, Unavailable
from ota_core.uptane.layout import KeyRole
from support.backend import Backend
from support.car import Car
from support.crashing_disk import CrashingDisk
from vehicle_client.board.files import FileSlots, FolderDownloads, FolderStorage
from vehicle_client.ecu.root_chain import RootChain, chain_digest

NAMES = ["gateway", "brake", "cockpit"]
OLD, NEW = b"old" * 500, b"new!" * 500


class Bench:
    """A car on release 1, facing new Roots and a release 2 for all three ECUs."""

    def __init__(self, root, *, needs_reboot=False, healthy=True):
        def equip(car):
            car.downloads = FolderDownloads(root / "downloads")
            for name, board in car.boards.items():
                board.storage = board.fuses = FolderStorage(root / name)
                paths = {slot: root / name / "slots" / slot for slot in "ab"}
                board.slots = FileSlots(paths, root / "downloads")

        root.mkdir()
        self.disk = CrashingDisk(root)
        self.backend = Backend("ed25519")
        self.car = Car(self.backend, equip=equip)
        self.release(1, OLD)
        self.car.update()
        self.backend.rotate(KeyRole.DIRECTOR_TIMESTAMP)
        self.backend.rotate(KeyRole.IMAGE_PACKAGE)
        self.release(2, NEW)
        for board in self.car.boards.values():
            board.needs_reboot = needs_reboot
        self.car.boards["gateway"].healthy = healthy
        self.ends_on = NEW if healthy else OLD

    def release(self, number, image):
        add = self.backend.add_package
        self.backend.release(*((add(f"{n}-{number}", image, n, number), n) for n in NAMES))

    def update_to_the_end(self):
        for _ in range(6):
            result = self.car.update()
            assert (result.rejection, result.failure) == (None, None)
            rebooting = [name for name, board in self.car.boards.items() if board.next_boot]
            if not rebooting and not self.car.journal.rollouts:
                return
            assert not rebooting or self.car.reboot(*rebooting) == {}
        pytest.fail("the update does not come to an end")

    def cuts(self, *, from_activation=False):
        """Run the update, noting at every write what a cut would leave. Equal ones count once."""
        boards, cuts = self.car.boards.values(), {}

        def before_write():
            if from_activation and not cuts and not self.car.journal.on_trial:
                return
            boot_loaders = tuple(
                (board.confirmed, board.next_boot, board.boots) for board in boards
            )
            manifest = tuple(self.backend.manifests[-1:])
            cuts.update(
                dict.fromkeys((files, boot_loaders, manifest) for files in self.disk.survivors())
            )

        self.backend.manifests.clear()
        for board in boards:
            board.on_write = before_write
        with self.disk.watching(before_write):
            self.update_to_the_end()
            before_write()
        for board in boards:
            board.on_write = lambda: None
        return list(cuts)

    def check_recoveries(self, cuts):
        for cut in cuts:
            self.check_recovery(cut)

    def check_recovery(self, cut):
        car = self.car
        files, boot_loaders, manifest = cut
        self.disk.restore(files)
        for board, saved in zip(car.boards.values(), boot_loaders, strict=True):
            board.confirmed, board.next_boot, board.boots = saved
        self.backend.manifests = list(manifest)
        sent = self.backend.last_reports() if manifest else {}
        assert car.reboot() == {}
        for name in NAMES:
            ecu = car.ecu(name)
            assert car.runs(name) in (OLD, NEW)
            assert ecu.slots.floor == ecu.slots.confirmed.release
            assert all(
                root_chain.open().trust.root.version in (1, 2)
                for root_chain in ecu.root_chains.values()
            )
            if name in sent:  # what the Director was told still holds
                assert ecu.state.report_counter >= sent[name].counter
                assert ecu.slots.floor >= sent[name].installed.release
                assert set(ecu.state.root_versions.values()) == {2}
        self.update_to_the_end()
        assert car.reboot() == {}
        assert [car.runs(name) for name in NAMES] == [self.ends_on] * 3


@pytest.fixture(autouse=True)
def no_real_syncs(monkeypatch):
    monkeypatch.setattr(os, "fsync", lambda _: None)


@pytest.mark.parametrize(
    "platform",
    [{}, {"needs_reboot": True}, {"healthy": False}],
    ids=["in place", "by reboot", "falling back"],
)
def test_every_ecu_boots_wholly_old_or_new_and_then_finishes(tmp_path, platform):
    bench = Bench(tmp_path / "flash", **platform)
    # Up to activation every platform makes the same writes, so the first case covers those.
    cuts = bench.cuts(from_activation=bool(platform))
    assert len(cuts) > (30 if platform else 60)
    bench.check_recoveries(cuts)


@pytest.mark.parametrize(
    ("unsynced", "error", "symptom"),
    [
        (lambda path: path.parent.name == "slots", AssertionError, "hash-mismatch"),
        (lambda path: path.suffix == ".draft", Unavailable, "damaged"),
        (lambda path: path.name == "director", Rejected, "ends at Root 1"),
    ],
    ids=["a slot", "a record", "a folder"],
)
def test_the_bench_catches_a_missing_fsync(tmp_path, unsynced, error, symptom):
    bench = Bench(tmp_path / "flash")
    sync = bench.disk.sync

    def forgetful(path):
        if not ("/proc/" in str(path) and unsynced(Path(path).resolve())):
            sync(path)

    bench.disk.sync = forgetful
    cuts = bench.cuts()
    with pytest.raises(error, match=symptom):
        bench.check_recoveries(reversed(cuts))


def test_the_bench_catches_a_root_that_is_recorded_before_it_is_stored(tmp_path, monkeypatch):
    bench, keep = Bench(tmp_path / "flash"), RootChain._keep

    def hasty(root_chain, root):
        state, name = root_chain._record.current, root_chain._repository
        digest = chain_digest([*root_chain._chain(root_chain.folder.read), root.data])
        root_chain._record.change(
            root_versions=state.root_versions | {name: root.version},
            root_digests=state.root_digests | {name: digest},
        )
        keep(root_chain, root)

    monkeypatch.setattr(RootChain, "_keep", hasty)
    cuts = bench.cuts()
    with pytest.raises(Rejected, match="ends at Root 1"):
        bench.check_recoveries(cuts)
