"""A stuck vehicle is flagged by the passing of time alone, whether or not it reports."""

from datetime import timedelta

import pytest
from prometheus_client.parser import text_string_to_metric_families

from cloud_repo.api import Registration, Retirement, VehicleFlag
from cloud_repo.campaigns.api import NewCampaign, Rules
from cloud_repo.inventory import history
from ota_core.uptane.enrolment import ProvisionedEcu
from support.checks import rejected
from support.cloud import PROGRAM

pytestmark = pytest.mark.slow


@pytest.fixture
def images(cloud):
    """Two vehicles run the first."""
    images = [cloud.add_image(f"brake-{n}", b"%d" % n, release=n).image for n in (1, 2, 3)]
    for vehicle in ("car", "van"):
        cloud.enrol(vehicle)
        report(cloud, vehicle, images[0])
    return images


def report(cloud, vehicle, image):
    brake = cloud.report(f"{vehicle}/brake", installed=image)
    cloud.check_in(vehicle, cloud.manifest(vehicle, [cloud.report(f"{vehicle}/gateway"), brake]))


def wait(cloud, **span):
    cloud.now += timedelta(**span)


def flagged(cloud, flag="behind"):
    """The statuses, the filtered list and the metric must agree."""
    found = [each.id for each in cloud.link.all_vehicles(PROGRAM) if flag in each.flags]
    assert [each.id for each in cloud.link.all_vehicles(PROGRAM, VehicleFlag(flag))] == found
    metrics = text_string_to_metric_families(cloud.client.send("GET", "/metrics").decode())
    samples = next(each.samples for each in metrics if each.name == "pqota_vehicles_flagged")
    labels = {"program": PROGRAM, "flag": flag}
    assert [each.value for each in samples if each.labels == labels] == [len(found)]
    return found


def events(cloud, vehicle="car"):
    return [each.event for each in cloud.link.vehicle_history(PROGRAM, vehicle).events]


def campaign(cloud, *waves, **rules):
    new = NewCampaign(id="spring", images=["brake-2"], waves=waves, rules=Rules(**rules))
    cloud.link.start_campaign(PROGRAM, new)


@pytest.mark.parametrize("in_campaign", [False, True])
def test_a_vehicle_falls_behind_whether_it_reports_or_is_silent(cloud, images, in_campaign):
    campaign(cloud, 100) if in_campaign else cloud.assign("brake-2")
    wait(cloud, days=3)
    report(cloud, "car", images[0])
    assert flagged(cloud) == flagged(cloud, "overdue") == []
    wait(cloud, seconds=1)
    assert (flagged(cloud), flagged(cloud, "overdue")) == (["car", "van"], ["van"])
    report(cloud, "van", images[0])
    report(cloud, "car", images[1])
    assert (flagged(cloud), flagged(cloud, "overdue")) == (["van"], [])
    cloud.link.retire(PROGRAM, "van", Retirement())
    assert flagged(cloud) == []


def test_a_new_release_restarts_the_clock_only_for_a_vehicle_that_moves(cloud, images):
    cloud.assign("brake-2")
    wait(cloud, days=2)
    cloud.assign("brake-3")
    report(cloud, "car", images[1])
    report(cloud, "van", images[0])
    wait(cloud, days=2)
    assert flagged(cloud) == ["van"]
    cloud.assign("brake-1")
    assert flagged(cloud) == []


def test_a_pause_excuses_no_vehicle_whose_wave_had_started(cloud, images):
    campaign(cloud, 50, 100, silent_after=3600)
    members = cloud.link.campaign_vehicles(PROGRAM, "spring").vehicles
    (first,) = (each.vehicle for each in members if each.wave == 1)
    wait(cloud, hours=2)
    assert cloud.link.campaign_status(PROGRAM, "spring").state == "paused"
    report(cloud, first, images[0])
    assert flagged(cloud) == [first]
    cloud.link.cancel_campaign(PROGRAM, "spring")
    assert flagged(cloud) == []


def test_a_latecomer_is_timed_from_its_own_arrival_even_if_it_never_reports(cloud, images):
    campaign(cloud, 100)
    for vehicle in ("car", "van"):
        report(cloud, vehicle, images[1])
    wait(cloud, days=10)
    cloud.enrol("late")
    report(cloud, "late", images[0])
    brake = ProvisionedEcu(id="mute/brake", hardware="brake", primary=True)
    cloud.link.register(PROGRAM, "mute", Registration(ecus=[brake]))
    assert (flagged(cloud), flagged(cloud, "never-seen")) == ([], ["mute"])
    wait(cloud, days=4)
    assert flagged(cloud) == ["late", "mute"]


def test_a_vehicle_that_enrols_after_a_release_and_never_reports_falls_behind(cloud, images):
    cloud.enrol("early")
    wait(cloud, days=4)
    assert flagged(cloud) == []
    cloud.assign("brake-1")
    cloud.enrol("late")
    wait(cloud, days=4)
    assert flagged(cloud) == ["early", "late"]


def test_a_silence_is_in_the_history_while_it_lasts_and_afterwards(cloud, images):
    began = cloud.now + timedelta(days=3)
    wait(cloud, days=5)
    for _ in range(2):
        assert events(cloud) == ["runs", "overdue"]
        assert cloud.link.vehicle_history(PROGRAM, "car").events[-1].time == began
        report(cloud, "car", images[0])


def test_refusals_are_in_the_history_and_cannot_push_the_rest_out(cloud, images, monkeypatch):
    monkeypatch.setattr(history, "_KEPT", 2)
    monkeypatch.setattr(history, "_REFUSALS_KEPT", 3)
    for kept in (1, 2, 3, 3):
        for _ in range(2):
            with rejected("malformed"):
                cloud.check_in("car", b"hello")
        assert flagged(cloud, "refused") == ["car"]
        report(cloud, "car", images[0])
        assert events(cloud) == ["runs", *kept * ["refused"]]
    for image in images[1:]:
        report(cloud, "car", image)
    assert events(cloud) == [*3 * ["refused"], "runs", "runs"]
    assert flagged(cloud, "refused") == []
