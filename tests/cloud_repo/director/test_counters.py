"""A report's counter cannot be run up to the top, and one that was run up can be brought back."""

import json
from datetime import timedelta

import pytest

from cloud_repo.api import Readmission, Retirement
from cloud_repo.director.manifests import COUNTER_CREEP, COUNTER_LEAD
from cloud_repo.storage.tables import EcuRow
from ota_core.config.fields import MAX_COUNTER
from ota_core.uptane.enrolment import EnrolmentRequest
from ota_core.uptane.identity import fingerprint
from ota_core.uptane.messages import Succession
from ota_service.messages.errors import Forbidden, NotFound
from support.checks import rejected
from support.cloud import PROGRAM
from support.enrolled import ecus, enrolled_car
from support.keys import suite_keys

GATEWAY = "car/gateway"


@pytest.fixture
def manifest(cloud):
    cloud.enrol("car")

    def make(counter):
        reports = [cloud.report(GATEWAY, counter=counter), cloud.report("car/brake")]
        return cloud.manifest("car", reports)

    return make


def store_counter(cloud, ecu, counter):
    """As 0.1.0 would have, from one report."""
    with cloud.database.writing() as session:
        session.get(EcuRow, (PROGRAM, ecu)).report_counter = counter


def later(cloud):
    cloud.now += timedelta(seconds=1)


def test_the_top_counter_is_refused_and_locks_nobody_out(cloud, manifest):
    with rejected("malformed", f"report of {GATEWAY}: counter {MAX_COUNTER} jumps"):
        cloud.check_in("car", manifest(MAX_COUNTER))
    cloud.check_in("car", manifest(1))


def test_an_ecu_may_skip_to_the_clock_but_jumps_do_not_add_up(cloud, manifest):
    milliseconds = int(cloud.now.timestamp()) * 1000
    for counter in (2**32, milliseconds, milliseconds + 2**32):
        cloud.check_in("car", manifest(counter))
    most = milliseconds + COUNTER_LEAD
    for allowed in (most, most + COUNTER_CREEP):
        with rejected("malformed", "jumps"):
            cloud.check_in("car", manifest(allowed + 1))
        cloud.check_in("car", manifest(allowed))


@pytest.mark.parametrize("stored", [2**32, MAX_COUNTER])
def test_a_reset_lets_the_vehicle_back_in_and_no_old_report(cloud, manifest, stored):
    old = [manifest(7), manifest(2**32)]
    for each in old:
        cloud.check_in("car", each)
    store_counter(cloud, GATEWAY, stored)
    later(cloud)
    old.append(withheld := manifest(8))
    with rejected("replayed"):
        cloud.check_in("car", withheld)

    cloud.link.reset_counters(PROGRAM, "car")
    for counter in (3, 4):
        later(cloud)
        for each in old:
            with rejected("replayed"):
                cloud.check_in("car", each)
        old.append(fresh := manifest(counter))
        cloud.check_in("car", fresh)
    later(cloud)
    with rejected("replayed", "counter 4 was already used"):  # the leave is used up
        cloud.check_in("car", manifest(4))

    entry = cloud.link.audit_log(PROGRAM).entries[-1]
    assert (entry.actor, entry.action) == ("operator", "vehicle-counters-reset")
    assert f"{GATEWAY} was at {stored}" in entry.detail
    events = [each.event for each in cloud.link.vehicle_history(PROGRAM, "car").events]
    assert [e for e in events if e != "refused"] == ["counters-reset", "counter-lowered"]


def test_an_old_report_with_a_high_counter_stays_refused_to_the_second(cloud, manifest):
    def alone(counter):
        reports = [cloud.report(GATEWAY, counter=counter)]
        return cloud.manifest("car", reports, silent=["car/brake"])

    cloud.check_in("car", high := alone(2**32))
    cloud.link.reset_counters(PROGRAM, "car")
    with rejected("replayed", "already used"):
        cloud.check_in("car", high)
    later(cloud)
    with rejected("malformed", "jumps"):
        cloud.check_in("car", alone(MAX_COUNTER))
    cloud.check_in("car", alone(2**32 - 1))
    with rejected("replayed", "before its counter was reset"):
        cloud.check_in("car", high)


def test_a_reset_does_not_disturb_a_healthy_vehicle(cloud, manifest):
    cloud.link.reset_counters(PROGRAM, "car")
    cloud.check_in("car", manifest(1))
    later(cloud)
    cloud.check_in("car", manifest(2))
    later(cloud)
    with rejected("replayed"):
        cloud.check_in("car", manifest(2))
    assert "counter-lowered" not in str(cloud.link.vehicle_history(PROGRAM, "car"))


def test_a_reset_needs_a_vehicle_in_service(cloud, manifest):
    with pytest.raises(NotFound):
        cloud.link.reset_counters(PROGRAM, "van")
    cloud.link.retire(PROGRAM, "car", Retirement())
    with pytest.raises(Forbidden):
        cloud.link.reset_counters(PROGRAM, "car")


def test_readmitting_the_same_keys_is_a_reset_too(cloud, manifest):
    store_counter(cloud, GATEWAY, MAX_COUNTER)
    token = cloud.link.readmit(PROGRAM, "car", Readmission(ecus=[GATEWAY])).token
    pems = {ecu: [key.public.to_pem() for key in own] for ecu, own in cloud.identities.items()}
    cloud.service.registrar.activate(
        PROGRAM, "car", EnrolmentRequest(token=token, public_keys=pems)
    )
    with rejected("replayed"):
        cloud.check_in("car", manifest(1))
    later(cloud)
    cloud.check_in("car", manifest(2))


def test_new_identity_keys_are_a_way_back_too(cloud, manifest):
    cloud.check_in("car", old := manifest(5))
    store_counter(cloud, GATEWAY, MAX_COUNTER)
    later(cloud)
    known, new = cloud.identities[GATEWAY], suite_keys("ml-dsa-44", 9)
    succession = Succession(
        ecu=GATEWAY,
        previous=fingerprint(key.public for key in known),
        public_keys=[key.public.to_pem() for key in new],
    )
    own = cloud.report(GATEWAY, new, successions=[json.loads(succession.seal(known + new))])
    cloud.check_in("car", renewed := cloud.manifest("car", [own], new, silent=["car/brake"]))
    later(cloud)
    for code, again in {"replayed": renewed, "pq-signature-missing": old}.items():
        with rejected(code):
            cloud.check_in("car", again)


@pytest.mark.slow
def test_the_real_agent_updates_again_after_a_reset(cloud):
    with enrolled_car(cloud) as car:
        for ecu in ecus(cloud):
            store_counter(cloud, ecu, MAX_COUNTER)
        assert car.update().failure
        cloud.link.reset_counters(PROGRAM, "car")
        later(cloud)
        assert not car.update().failure
    assert ecus(cloud)["brake"].state == "up-to-date"
