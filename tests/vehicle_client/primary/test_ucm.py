"""The installation state machine: order, waiting, all or nothing, and reboots."""

import pytest

from ota_core import Unavailable
from support.backend import DIRECTOR, Backend
from support.car import Car
from vehicle_client.primary.cycle import CycleResult
from vehicle_client.primary.ucm.journal import State


@pytest.fixture
def pair(car, backend, next_brake):
    """One release, for the brake and the cockpit."""
    cockpit = backend.add_package("cockpit-1", b"one", "cockpit", 1)
    backend.release((next_brake, "brake"), (cockpit, "cockpit"))


def both(car):
    return car.runs("brake"), car.runs("cockpit")


OLD, NEW = (b"two", None), (b"three", b"one")


def downloads(backend):
    return [path for path in backend.requests if "/image/targets/" in path]


def test_the_history_shows_every_state_in_order(car):
    states = " ".join(entry.state for entry in car.journal.history if entry.release == "brake-2")
    assert states == "transfer authenticate evaluate ask process activate verify finish finished"
    assert (car.journal.rollouts, car.downloads.names()) == ([], [])


def test_no_state_can_be_skipped(car, next_brake):
    journal = car.journal
    with pytest.raises(RuntimeError):
        journal.move(journal.begin("brake-3", {"brake": next_brake}), State.ACTIVATE)


@pytest.mark.usefixtures("pair")
@pytest.mark.parametrize("objector", ["gateway", "cockpit"])
def test_it_waits_until_state_management_agrees(car, backend, objector):
    car.boards[objector].objecting = "not parked"
    assert car.update().waiting == backend.last_manifest().waiting == f"{objector}: not parked"
    history = car.journal.history
    backend.requests.clear()
    car.update()
    assert (both(car), car.journal.history, car.boards["cockpit"].slots.files) == (OLD, history, {})
    car.boards[objector].objecting = None
    car.update()
    assert (both(car), backend.last_manifest().waiting, downloads(backend)) == (NEW, None, [])


@pytest.mark.usefixtures("pair")
def test_driving_off_while_flash_is_written_postpones_activation(car):
    gateway = car.boards["gateway"]
    gateway.objection = lambda: "moving" if car.boards["cockpit"].slots.files else None
    assert (car.update().waiting, both(car)) == ("gateway: moving", OLD)
    gateway.objection = lambda: None
    car.update()
    assert both(car) == NEW


@pytest.mark.usefixtures("pair")
def test_a_release_that_is_withdrawn_while_it_waits_is_cancelled(car, backend):
    car.boards["gateway"].objecting = "not parked"
    car.update()
    backend.listed[DIRECTOR] = {}
    backend.publish(DIRECTOR)
    car.boards["gateway"].objecting = None
    assert car.update() == CycleResult()
    assert (both(car), car.journal.history[-1].state, car.downloads.names()) == (
        OLD,
        "cancelled",
        [],
    )


@pytest.mark.usefixtures("pair")
@pytest.mark.parametrize("culprit", ["brake", "cockpit"])
def test_an_unhealthy_image_takes_its_release_back_and_is_not_tried_again(car, backend, culprit):
    car.boards[culprit].healthy = False
    assert set(car.update().fell_back) == {"brake", "cockpit"}
    assert (both(car), car.ecu("brake").slots.floor) == (OLD, 2)
    report = backend.last_reports()["brake"]
    assert (report.installed.name, report.fell_back_from.name) == ("brake-2", "brake-3")
    backend.requests.clear()
    assert f"failed on {culprit}" in car.update().waiting
    assert (downloads(backend), car.downloads.names(), both(car)) == ([], [], OLD)


def test_a_mended_release_may_reuse_the_image_that_was_not_at_fault(car, backend, next_brake, pair):
    car.boards["cockpit"].healthy = False
    car.update()
    car.boards["cockpit"].healthy = True
    mended = backend.add_package("cockpit-2", b"mended", "cockpit", 2)
    backend.release((next_brake, "brake"), (mended, "cockpit"))
    car.update()
    assert both(car) == (b"three", b"mended")
    assert backend.last_reports()["brake"].fell_back_from is None


@pytest.mark.usefixtures("pair")
def test_nothing_is_reported_installed_until_every_ecu_has_booted_healthy(car, backend):
    car.boards["cockpit"].needs_reboot = True
    for _ in range(12):
        assert car.update().waiting == "cockpit has yet to reboot"
    assert backend.last_reports()["brake"].installed.name == "brake-2"
    assert car.ecu("brake").slots.floor == 2
    car.reboot("cockpit")
    assert set(car.update().installed) == {"brake", "cockpit"}
    assert backend.last_reports()["brake"].installed.name == "brake-3"
    car.reboot()
    assert (both(car), car.ecu("brake").slots.floor) == (NEW, 3)


def test_a_primary_finishes_after_its_reboot_with_no_network(car, backend):
    car.boards["gateway"].needs_reboot = True
    backend.release((backend.add_package("gateway-1", b"one", "gateway", 1), "gateway"))
    car.update()
    car.reboot("gateway")
    car.transport = Backend(vehicle="elsewhere")
    car.transport.routes = backend.routes
    car.transport.attest = lambda _: (_ for _ in ()).throw(Unavailable("no signal"))
    result = car.update()
    assert (list(result.installed), result.failure) == (["gateway"], "no signal")
    assert car.boards["gateway"].confirmed == "b"


@pytest.mark.usefixtures("pair")
@pytest.mark.parametrize(("failed_boots", "ends"), [(2, NEW), (3, OLD)])
def test_an_image_gets_three_boots(car, failed_boots, ends):
    cockpit = car.boards["cockpit"]
    cockpit.needs_reboot = True
    for _ in range(failed_boots):
        car.update()
        cockpit.reboot()  # it hangs, the watchdog bites, and the boot loader falls back
        car.reboot("cockpit")
    car.update()
    car.reboot("cockpit")
    car.update()
    assert (both(car), car.journal.rollouts) == (ends, [])


@pytest.mark.usefixtures("pair")
def test_a_health_check_that_takes_the_ecu_down_is_not_repeated_for_ever(car):
    class Crash(BaseException):
        pass

    def crash():
        raise Crash

    car.boards["cockpit"].is_healthy = crash
    for _ in range(3):
        with pytest.raises(Crash):
            car.update()
    assert (set(car.update().fell_back), both(car)) == ({"brake", "cockpit"}, OLD)


def test_one_silent_secondary_does_not_block_the_others(car, backend, next_brake):
    cockpit = backend.add_package("cockpit-1", b"one", "cockpit", 1)
    backend.release((next_brake, "brake"), (cockpit, "cockpit"), together=False)
    car.boards["cockpit"].silent = True
    result = car.update()
    assert (both(car), result.silent, result.failure) == ((b"three", None), ["cockpit"], None)
    assert backend.last_manifest().silent == ["cockpit"]
    car.boards["cockpit"].silent = False
    car.update()
    assert both(car) == NEW


@pytest.mark.usefixtures("pair")
def test_a_release_waits_for_a_silent_ecu_of_its_own(car, backend):
    car.boards["cockpit"].silent = True
    backend.requests.clear()
    assert ("cockpit" in car.update().waiting, both(car), downloads(backend)) == (True, OLD, [])


@pytest.mark.usefixtures("pair")
def test_an_ecu_that_falls_silent_on_its_new_image_takes_the_release_back(car, backend):
    cockpit = car.boards["cockpit"]
    cockpit.on_write = lambda: setattr(cockpit, "silent", True)
    for _ in range(10):
        car.update()
    assert car.runs("brake") == b"two"
    backend.release((backend.add_package("brake-4", b"four", "brake", 4), "brake"))
    car.update()
    assert car.runs("brake") == b"four"
    cockpit.on_write, cockpit.silent = lambda: None, False
    car.update()
    assert (car.runs("cockpit"), car.journal.rollouts) == (None, [])


@pytest.mark.usefixtures("pair")
def test_an_ecu_that_misses_the_decision_hears_it_later(car):
    cockpit = car.boards["cockpit"]
    cockpit.is_healthy = lambda: setattr(cockpit, "silent", True) or True
    assert list(car.update().installed) == ["brake"]
    car.reboot("cockpit")
    assert both(car) == (b"three", None)
    cockpit.silent = False
    assert (list(car.update().installed), both(car)) == (["cockpit"], NEW)


def test_a_rejected_release_does_not_hold_up_another(car, backend):
    old = backend.add_package("brake-1", b"one", "brake", 1)
    cockpit = backend.add_package("cockpit-1", b"one", "cockpit", 1)
    backend.release((old, "brake"), (cockpit, "cockpit"), together=False)
    result = car.update()
    assert (result.rejection.code, list(result.installed)) == ("release-rollback", ["cockpit"])


@pytest.mark.parametrize(
    "rule", [{"requires": {"brake": 3}}, {"conflicts": ["brake-2"]}], ids=["requires", "conflicts"]
)
def test_a_hostile_director_cannot_combine_images_against_the_oems_rules(
    car, backend, next_brake, refuses, rule
):
    cockpit = backend.add_package("cockpit-1", b"one", "cockpit", 1).model_copy(update=rule)
    backend.release((cockpit, "cockpit"))
    refuses("metadata-mismatch", "on brake")
    backend.release((cockpit, "cockpit"), (next_brake, "brake"))
    car.update()
    assert both(car) == NEW


def test_a_new_primary_ends_the_trial_that_the_old_one_left_open(backend):
    car = Car(backend)
    car.boards["brake"].needs_reboot = True
    backend.release((backend.add_package("brake-1", b"one", "brake", 1), "brake"))
    car.update()
    del car.boards["gateway"].storage.records["ucm.json"]
    car.boards["brake"].needs_reboot = False
    assert list(car.update().installed) == ["brake"]


def conflicting_cockpit(backend):
    cockpit = backend.add_package("cockpit-1", b"one", "cockpit", 1)
    return cockpit.model_copy(update={"conflicts": ["brake-3"]})


def test_an_installed_images_rules_bind_later_releases(car, backend, next_brake, refuses):
    backend.release((conflicting_cockpit(backend), "cockpit"))
    car.update()
    backend.release((next_brake, "brake"))
    refuses("metadata-mismatch", "cockpit-1 conflicts with brake-3")


@pytest.mark.parametrize("first", ["brake", "cockpit"])
def test_the_rules_hold_against_a_release_that_is_still_on_trial(car, backend, next_brake, first):
    targets = {"brake": next_brake, "cockpit": conflicting_cockpit(backend)}
    car.boards[first].needs_reboot = True
    backend.release((targets.pop(first), first))
    car.update()
    backend.release(*((target, ecu) for ecu, target in targets.items()))
    assert "conflicts" in car.update().waiting
    car.reboot(first)
    assert (car.update().rejection.code, both(car) == NEW) == ("metadata-mismatch", False)


def test_a_requirement_is_not_met_by_an_ecu_that_has_never_reported(backend):
    car = Car(backend)
    car.boards["brake"].silent = True
    cockpit = backend.add_package("cockpit-1", b"one", "cockpit", 1)
    backend.release((cockpit.model_copy(update={"requires": {"brake": 3}}), "cockpit"))
    assert ("needs a brake" in car.update().rejection.detail, car.runs("cockpit")) == (True, None)


@pytest.mark.usefixtures("pair")
def test_an_activation_that_was_put_off_asks_state_management_again(car):
    cockpit, gateway = car.boards["cockpit"], car.boards["gateway"]
    car.boards["brake"].on_write = lambda: setattr(cockpit, "silent", True)
    car.update()
    car.boards["brake"].on_write, cockpit.silent, gateway.objecting = lambda: None, False, "moving"
    for _ in range(11):
        car.update()
        assert car.runs("cockpit") is None
    gateway.objecting = None
    car.update()
    assert both(car) == NEW


@pytest.mark.usefixtures("pair")
def test_flash_that_never_holds_an_image_does_not_restart_the_others_for_ever(car):
    car.boards["cockpit"].slots.read = lambda *_: iter([b"worn"])
    assert [bool(car.update().fell_back) for _ in range(5)] == [True] * 3 + [False] * 2
    assert car.runs("brake") == b"two"


@pytest.mark.usefixtures("pair")
def test_a_secondarys_excuse_cannot_fill_the_journal(car):
    car.boards["cockpit"].objecting = "x" * 500_000
    car.update()
    assert len(car.boards["gateway"].storage.records["ucm.json"]) < 20_000
