import pytest

from pqota.judge.costs import comparisons, suite_costs, unsampled_suites
from pqota.results.models import Event
from pqota.scenario.model.fleet import Group

HYBRID = "ecdsa-p256+ml-dsa-44"


def poll(down, root=1, **details):
    plain = {"vehicle": "car-1", "signing": HYBRID, "installed": {}, "root_versions": {"d": root}}
    traffic = {"requests": 4, "bytes_down": down, "bytes_up": 100}
    times = {"cpu_seconds": down / 1e5, "verification_seconds": down / 1e6}
    return Event(seconds=0, event="poll", details=plain | traffic | times | details)


def step(event, **details):
    return Event(seconds=0, event=event, details={"groups": ["car"]} | details)


def costs_of(*events, ecu=(), **group):
    car = Group(name="car", ecus=[{"hardware": "gateway", "primary": True, **dict(ecu)}], **group)
    return suite_costs([poll(99_999), *events], {"car-1": car}, {"fw": 50_000})


ROTATE = step("rotate", published=True, keys=["root"])
INSTALL = {"installed": {"left": "fw", "right": "fw"}}


def test_figures_are_those_worked_out_by_hand():
    idle_polls = poll(800), poll(900), poll(1300)
    (cost,) = costs_of(*idle_polls, poll(52_000, **INSTALL), ROTATE, poll(7000, root=2))

    assert (cost.idle.samples, cost.idle.bytes_down, cost.idle.bytes_up) == (3, 1000, 100)
    assert cost.idle.verification_seconds == 0.0009
    assert cost.idle.link_time.seconds["nb-iot"] == 4 * 1.5 + 0.32 + 0.04
    assert (cost.update.image_bytes, cost.update.overhead_bytes) == (50_000, 2100)
    assert (cost.rotation.total_bytes, cost.rotated_keys) == (7100, ["root"])
    assert cost.year.overhead_bytes == 360 * 1100 + 4 * 2100 + 7100
    assert cost.year.fleet_bytes == 100_000 * (360 * 1100 + 4 * 52_100 + 7100)


def test_a_year_follows_the_poll_interval_and_owns_up_to_missing_terms():
    (cost,) = costs_of(poll(900), poll="1 hour")
    assert (cost.year.updates, cost.year.rotations) == (0, 0)
    assert cost.year.vehicle_bytes == 365 * 24 * 1000
    (cost,) = costs_of(poll(52_000, **INSTALL))
    assert (cost.idle, cost.rotation, cost.year) == (None, None, None)


@pytest.mark.parametrize(
    "events",
    [
        *(
            [poll(5, **{name: "something"}), poll(5, **INSTALL)]
            for name in ("attacks_read", "rejection", "failure", "faults", "fell_back", "waiting")
        ),
        [step("fault", kind="silence"), poll(5), poll(5), step("fault", kind="clear"), poll(5)],
        [step("swap"), poll(5)],
        [ROTATE, poll(5, root=2, **INSTALL)],
        [ROTATE, ROTATE, poll(5, root=3)],
        [poll(5, root=2)],
    ],
)
def test_disturbed_and_mixed_polls_are_left_out(events):
    assert costs_of(*events) == []
    (cost,) = costs_of(*events, poll(700, root=events[-1].details["root_versions"]["d"]))
    assert (cost.idle.samples, cost.idle.bytes_down) == (1, 700)


@pytest.mark.parametrize(
    "group",
    [{"client": "signed-package"}, {"director": "lax"}, {"ecu": {"algorithms": ["ecdsa-p256"]}}],
)
def test_a_vehicle_that_does_less_than_the_suite_asks_is_left_out(group):
    assert costs_of(poll(700), **group) == []


def test_a_real_run_shows_what_its_suites_cost(results):
    (run,) = results.runs
    classical, hybrid = (cost for cost in run.costs if cost.group == "sedan")
    assert (classical.signing, hybrid.signing) == ("ecdsa-p256", HYBRID)
    assert classical.update.image_bytes == 40 * 1024
    assert 0 < classical.update.verification_seconds < classical.update.cpu_seconds
    # The time and the Timestamp come down and three reports go up, each with a signature in hex.
    assert hybrid.idle.total_bytes - classical.idle.total_bytes >= 5 * 2 * 2420
    assert hybrid.rotation.total_bytes > hybrid.idle.total_bytes
    assert {cost.group for cost in run.costs}.isdisjoint({"lax", "bare"})
    assert [each.group for each in comparisons(results)] == ["sedan"]
    assert unsampled_suites([run]) == []
    run.costs = [classical]
    assert unsampled_suites([run]) == [HYBRID]
