from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import timedelta

import pytest
from tuf.api.metadata import Snapshot, Timestamp

from ota_core import Rejected
from ota_core.uptane.layout import MetadataName, Repository, Role
from ota_core.uptane.messages import Rejection, TimeRequest, attested_time
from ota_core.uptane.metadata import listed_targets, parse
from ota_core.uptane.targets import entries
from ota_core.uptane.trust import Trust
from ota_service.errors import Conflict, NotFound
from support.checks import rejected
from support.cloud import IDENTITY, PROGRAM
from support.keys import suite_keys
from support.serving import http


@pytest.fixture(autouse=True)
def two_cars(cloud):
    cloud.enrol("car")
    cloud.enrol("van")


def trust(cloud, vehicle=None):
    return replace(Trust.first(cloud.first.roots[Repository.DIRECTOR][0].encode()), vehicle=vehicle)


def directed(cloud, vehicle):
    def get(role, version=None):
        return cloud.service.director.metadata(PROGRAM, vehicle, MetadataName(role, version))

    cloud.check_in(vehicle)
    version = parse(Timestamp, get(Role.TIMESTAMP)).signed.snapshot_meta.version
    listed = listed_targets(parse(Snapshot, get(Role.SNAPSHOT, version)).signed)
    data = get(Role.TARGETS, listed.version)
    targets = trust(cloud, vehicle).targets(data, listed, None, cloud.now)
    return targets.version, {entry.image.name: entry.ecus for entry in entries(targets.signed)}


def test_each_vehicle_gets_its_own_metadata(cloud):
    cloud.add_image("brake-1")
    cloud.assign("brake-1", "car")
    assert directed(cloud, "car") == (1, {"brake-1": {"car/brake": "brake"}})
    assert directed(cloud, "van") == (1, {})


def test_targets_are_signed_again_only_for_a_change_or_old_age(cloud):
    assert [directed(cloud, "car")[0] for _ in range(2)] == [1, 1]
    cloud.add_image("brake-1")
    cloud.assign("brake-1", "car")
    assert directed(cloud, "car")[0] == 2
    cloud.now += timedelta(days=200)
    assert directed(cloud, "car")[0] == 3


def test_the_inventory_holds_what_ecus_have_signed(cloud):
    image = cloud.add_image("brake-1").image
    refusal = Rejection(code="expired", detail="'; DROP TABLE ecus; --")
    brake = cloud.report("car/brake", installed=image, rejection=refusal)
    cloud.check_in("car", cloud.manifest("car", [cloud.report("car/gateway"), brake]))
    status = cloud.service.inventory.status(PROGRAM, "car")
    assert status.last_seen == cloud.now
    assert [(ecu.installed, ecu.rejections) for ecu in status.ecus] == [
        (image, [refusal]),
        (None, []),
    ]


def with_brake(**changes):
    return lambda c: c.manifest("car", [c.report("car/gateway"), c.report("car/brake", **changes)])


BAD_MANIFESTS = {
    "not JSON": ("malformed", lambda c: b"hello"),
    "foreign primary": ("bad-signature", lambda c: c.manifest("car", keys=suite_keys(IDENTITY, 9))),
    "no PQ signature": (
        "pq-signature-missing",
        lambda c: c.manifest("car", keys=c.identities["car/gateway"][:1]),
    ),
    "another vehicle's": ("bad-signature", lambda c: c.manifest("van")),
    "names another vehicle": (
        "wrong-vehicle",
        lambda c: c.manifest("van", keys=c.identities["car/gateway"]),
    ),
    "an ECU left out": ("wrong-vehicle", lambda c: c.manifest("car", [c.report("car/gateway")])),
    "a foreign ECU": (
        "wrong-vehicle",
        lambda c: c.manifest("car", [c.report("car/gateway"), c.report("van/brake")]),
    ),
    "forged report": ("bad-signature", lambda c: with_brake(keys=c.identities["car/gateway"])(c)),
    "report for another vehicle": ("wrong-vehicle", with_brake(vehicle="van")),
    "other hardware": ("wrong-hardware", with_brake(hardware="radio")),
    "used counter": ("replayed", with_brake(counter=0)),
    "future time": ("untrusted-time", lambda c: with_brake(time=c.now + timedelta(seconds=1))(c)),
}


def test_a_bad_manifest_changes_nothing(cloud):
    before = cloud.service.inventory.status(PROGRAM, "car")
    for name, (code, make) in BAD_MANIFESTS.items():
        url = f"{cloud.url}/v1/ota/{PROGRAM}/director/car/manifest"
        reply = http("POST", url, body=make(cloud))
        assert (name, reply.status, reply.json()["rejection"]) == (name, 422, code)
    assert cloud.service.inventory.status(PROGRAM, "car") == before


def test_a_manifest_counts_once_even_when_copies_race(cloud):
    manifest = cloud.manifest("car")

    def send(_):
        try:
            cloud.check_in("car", manifest)
        except Rejected as rejection:
            return rejection.code
        return "accepted"

    with ThreadPoolExecutor(6) as workers:
        assert sorted(workers.map(send, range(6))) == ["accepted"] + ["replayed"] * 5


def test_time_is_signed_over_the_nonces(cloud):
    signed = cloud.service.director.attest_time(PROGRAM, TimeRequest(nonces=["a" * 32]))
    authority = trust(cloud).authority(Role.TIME)
    assert attested_time(signed, authority, "a" * 32, None) == cloud.now
    with rejected("untrusted-time"):
        attested_time(signed, authority, "b" * 32, None)


def test_ids_and_identity_keys_cannot_be_used_twice(cloud):
    with pytest.raises(Conflict):
        cloud.enrol("car")
    cloud.identities.clear()  # so the next vehicle gets the keys of the first
    with pytest.raises(Conflict):
        cloud.enrol("clone")
    with pytest.raises(NotFound):
        cloud.service.inventory.status(PROGRAM, "clone")


def test_an_assignment_names_what_is_missing(cloud):
    cloud.add_image("brake-1")
    with pytest.raises(NotFound, match="'brake-9'"):
        cloud.assign("brake-9", "car")
    with pytest.raises(NotFound, match="'bus'"):
        cloud.assign("brake-1", "car", "bus")
    assert directed(cloud, "car")[1] == {}
