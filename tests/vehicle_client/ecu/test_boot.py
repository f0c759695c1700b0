"""The root of trust: fuses, the stored chain of Roots, and the reference proof."""

import errno

import pytest

from ota_core import InvalidInput
from ota_core.crypto.algorithms import Suite
from ota_core.uptane.layout import KeyRole, Repository, Role
from support.backend import DIRECTOR, IMAGE, Backend
from support.car import Car
from support.checks import rejected
from vehicle_client.ecu.provisioning import provision
from vehicle_client.primary.cycle import CycleResult

each_ecu = pytest.mark.parametrize("ecu", ["gateway", "brake", "cockpit"])


@pytest.fixture
def brake(car, backend, next_brake):
    """It runs `three` in slot a, with `two` still in slot b."""
    backend.release((next_brake, "brake"))
    car.update()
    return car.boards["brake"]


def test_a_sound_boot_needs_no_signature_check_and_writes_nothing(car, brake, monkeypatch):
    monkeypatch.setattr("ota_core.keys.pairs.PublicKey.verifier", None)
    before = dict(brake.storage.records)
    assert (car.reboot(), brake.runs, brake.storage.records) == ({}, b"three", before)


@pytest.mark.parametrize("altered", [b"thrEe", b"three!", b"", b"two"])
def test_altered_flash_falls_back_is_reported_and_is_mended(car, backend, brake, altered):
    brake.slots.files["a"] = altered
    assert (car.reboot(), brake.runs, brake.confirmed) == ({"brake": "hash-mismatch"}, b"two", "b")
    assert car.ecu("brake").slots.floor == 3
    assert [earlier.code for earlier in car.update().earlier_rejections] == ["hash-mismatch"]
    assert brake.runs == b"three"


def test_with_both_slots_altered_it_claims_no_image_and_takes_a_new_one(car, brake):
    brake.slots.files = {"a": b"evil", "b": b"evil"}
    car.reboot()
    assert (car.ecu("brake").slots.confirmed, car.ecu("brake").slots.bootable) == (None, None)
    car.update()
    assert brake.runs == b"three"


def test_an_image_that_failed_is_nothing_to_fall_back_on(car, backend, next_brake):
    brake = car.boards["brake"]
    brake.healthy = False
    backend.release((next_brake, "brake"))
    car.update()
    brake.slots.files["b"] = b"altered"
    car.reboot()
    assert (brake.started, car.ecu("brake").slots.confirmed) == ("b", None)


def test_flash_that_changes_before_activation_is_never_started(car, backend, next_brake):
    brake = car.boards["brake"]
    brake.objection = lambda: brake.slots.files.update(a=b"evil")
    brake.on_write = lambda: pytest.fail("started") if brake.runs != b"two" else None
    backend.release((next_brake, "brake"))
    assert (list(car.update().fell_back), brake.runs) == (["brake"], b"two")
    brake.objection, brake.on_write = lambda: None, lambda: None
    car.update()  # the image was not at fault, so it is tried again
    assert brake.runs == b"three"


def test_interrupted_boots_do_not_cost_a_confirmed_image_its_place(car, brake):
    brake.needs_reboot = True
    for _ in range(10):
        brake.confirmed = "b"  # a boot loader that has counted the interruptions against it
        car.reboot("brake")
        car.reboot("brake")
        assert (brake.runs, brake.confirmed) == (b"three", "a")
    assert car.update() == CycleResult()


def test_a_confirmed_image_that_never_boots_again_does_not_loop(car, brake):
    brake.needs_reboot = True
    for _ in range(4):
        brake.confirmed, brake.next_boot = "b", None
        car.reboot("brake")
    assert (brake.next_boot, brake.confirmed) == (None, "b")
    assert car.ecu("brake").slots.confirmed.name == "brake-2"


@each_ecu
@pytest.mark.parametrize("repository", Repository)
def test_a_foreign_root_is_noticed_reported_and_replaced(car, refuses, ecu, repository):
    records, name = car.boards[ecu].storage.records, f"{repository}/1.root.json"
    genuine, records[name] = records[name], Backend().first_roots()[repository]
    refuses("untrusted-root", "fuses")
    assert (records[name], car.update()) == (genuine, CycleResult())


@each_ecu
def test_a_genuine_older_trust_store_is_noticed(car, backend, refuses, ecu):
    backend.rotate(KeyRole.IMAGE_PACKAGE)
    car.update()
    del car.boards[ecu].storage.records["image/2.root.json"]
    refuses("untrusted-root", "ends at Root 1, not 2")
    assert car.update() == CycleResult()


def test_a_swapped_store_stays_refused_while_the_genuine_roots_are_withheld(car, backend, refuses):
    backend.rotate(KeyRole.IMAGE_PACKAGE)
    car.update()
    del car.boards["gateway"].storage.records["image/2.root.json"]
    del backend.files[backend.path(IMAGE, Role.ROOT, 2)]
    refuses("untrusted-root")
    refuses("untrusted-root")


def test_a_root_planted_at_the_end_of_the_chain_is_removed(car, refuses):
    foreign = Backend()
    foreign.publish_root(IMAGE)
    car.boards["gateway"].storage.records["image/2.root.json"] = foreign.files[
        foreign.path(IMAGE, Role.ROOT)
    ]
    refuses("untrusted-root")
    assert car.update() == CycleResult()


def test_planted_metadata_does_not_lock_an_ecu_out(car, backend, next_brake):
    foreign = Backend()
    foreign.versions[DIRECTOR] = 999
    foreign.publish(DIRECTOR)
    records = car.boards["gateway"].storage.records
    records["director/timestamp.json"] = foreign.files[foreign.path(DIRECTOR, Role.TIMESTAMP)]
    records["director/targets.json"] = b"garbage"
    backend.release((next_brake, "brake"))
    assert list(car.update().installed) == ["brake"]


def test_an_edited_floor_or_another_ecus_state_is_refused(car):
    records = car.boards["brake"].storage.records
    edited = records["state.json"].replace(b'"floor":2', b'"floor":0')
    for state in (edited, car.boards["cockpit"].storage.records["state.json"]):
        records["state.json"] = state
        with rejected("untrusted-root", "state.json"):
            car.ecu("brake")


def test_fuses_cannot_be_burnt_twice(car, backend):
    with pytest.raises(InvalidInput, match="fuses"):
        provision(
            car.boards["brake"].hardware,
            Backend().latest_metadata(),
            backend.now,
            Suite.parse("ed25519"),
        )


def test_an_ecu_ships_with_metadata_so_even_its_first_cycle_cannot_be_rolled_back(backend):
    old = backend.files[backend.path(DIRECTOR, Role.TIMESTAMP)]
    backend.publish(DIRECTOR)
    car = Car(backend)
    assert len(car.metadata("cockpit")) == 8
    backend.files[backend.path(DIRECTOR, Role.TIMESTAMP)] = old
    assert car.update().rejection.code == "metadata-rollback"


def failing_reads(board, slot, code):
    read = board.slots.read

    def failing(name, length=0):
        if name == slot:
            raise OSError(code, "unreadable")
        return read(name, length)

    board.slots.read = failing


def test_flash_that_cannot_be_read_falls_back_like_flash_that_was_altered(car, brake):
    failing_reads(brake, "a", errno.EIO)
    assert (car.reboot(), brake.runs) == ({"brake": "hash-mismatch"}, b"two")


def test_an_error_that_says_nothing_of_the_flash_costs_no_image(car, brake):
    failing_reads(brake, "a", errno.EACCES)
    with pytest.raises(PermissionError):
        car.reboot()
    assert car.ecu("brake").slots.confirmed.name == "brake-3"


def test_an_unreadable_spare_slot_does_not_cut_a_primary_off(car, backend, next_brake):
    failing_reads(car.boards["gateway"], "b", errno.EIO)
    backend.release((backend.add_package("gateway-1", b"one", "gateway", 1), "gateway"))
    car.update()
    backend.release((next_brake, "brake"))
    assert list(car.update().installed) == ["brake"]


def test_a_failed_trial_does_not_fall_back_on_altered_flash(car, backend, next_brake):
    brake = car.boards["brake"]
    brake.is_healthy = lambda: brake.slots.files.update(b=b"evil")
    backend.release((next_brake, "brake"))
    car.update()
    report = backend.last_reports()["brake"]
    assert (brake.runs, report.installed, report.rejection.code) == (
        b"three",
        None,
        "hash-mismatch",
    )


def test_the_slot_that_a_boot_loader_fell_back_on_is_checked_too(car, backend, next_brake):
    brake = car.boards["brake"]
    brake.needs_reboot = True
    backend.release((next_brake, "brake"))
    car.update()
    brake.next_boot, brake.slots.files["b"] = None, b"evil"
    assert car.reboot("brake") == {"brake": "hash-mismatch"}
    assert car.ecu("brake").slots.confirmed is None
