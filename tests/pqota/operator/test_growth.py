"""Metadata that nears an ECU's limit, and withdrawing images to make room."""

import pytest

from cloud_repo.campaigns.api import NewCampaign
from oem_signer.api import Rotation
from oem_signer.roots import forecast
from ota_core.uptane.layout import Role
from ota_core.uptane.messages import Capabilities
from ota_core.uptane.metadata import SIZE_CAPS
from ota_service.messages.errors import Conflict, NotFound
from ota_service.messages.programs import RENEWAL_MARGIN, Room, SizeLimit
from support.cloud import PROGRAM, Supplier, delegation
from support.enrolled import enrolled_car
from support.in_process import operated_cloud

slow = pytest.mark.slow


@pytest.fixture
def cloud(tmp_path):
    (tmp_path / "firmware").write_bytes(b"later firmware")
    with operated_cloud(tmp_path) as running:
        yield running


def publish(cloud, release, options="", status=0):
    words = f"release publish firmware --program {PROGRAM} --hardware-id brake --release {release}"
    return cloud.run(f"{words} {options}", status).stderr


def withdraw(cloud, words, status=0):
    return cloud.run(f"release withdraw {words} --program {PROGRAM}", status)


def listed(cloud):
    return [each.image.name for each in cloud.link.list_images(PROGRAM).images]


def room(cloud, document="image/targets"):
    return cloud.link.headroom(PROGRAM).rooms[document]


def declare(cloud, vehicle, **by_hardware):
    cloud.enrol(vehicle)
    reports = [
        cloud.report(f"{vehicle}/{name}", capabilities=by_hardware.get(name, {}))
        for name in ("gateway", "brake")
    ]
    cloud.check_in(vehicle, cloud.manifest(vehicle, reports))


@slow
def test_a_limit_is_warned_of_then_guarded_and_withdrawing_brings_the_vehicle_back(cloud):
    with enrolled_car(cloud) as car:
        car.metadata_limit = 4100
        car.update()
        warned = []
        while room(cloud).size < 3800:
            warned.append("% of the 4,100 bytes that" in publish(cloud, len(warned) + 2))
            assert warned[-1] == (room(cloud).size >= 3075)
        assert (warned[0], sum(warned)) == (False, 3)
        record = cloud.vault.load(PROGRAM)
        assert "no room in the 4,100 bytes" in publish(cloud, 98, status=2)
        assert (cloud.vault.load(PROGRAM), car.update().rejection) == (record, None)
        assert "past the 4,100 bytes" in publish(cloud, 98, "--force")
        assert "past the 4,100 bytes" in publish(cloud, 99)
        assert car.update().rejection.code == "too-large"
        assert "Warning" not in withdraw(cloud, "--superseded").stderr
        assert listed(cloud) == [f"brake-{len(warned) + 1}", "brake-99"]
        assert car.update().installed["brake"].name == "brake-99"


@pytest.mark.parametrize(
    ("before", "after", "is_refused"),
    [
        (500, 1000 - RENEWAL_MARGIN, False),
        (500, 1001 - RENEWAL_MARGIN, True),
        (998, 1000, False),  # a renewal
        (1000, 1001, True),
        (1001, 1500, False),
        (1001, 2001, True),
    ],
)
def test_where_a_limit_is_passed(before, after, is_refused):
    known = Room(size=before, limits=[SizeLimit(size=1000), SizeLimit(size=2000)])
    if is_refused:
        with pytest.raises(Conflict):
            known.require("file", after)
    else:
        assert known.require("file", after) is None


@slow
def test_the_cap_of_every_ecu_holds_with_no_vehicle_and_in_a_rotation(cloud, monkeypatch):
    assert room(cloud).limits == [SizeLimit(size=5 * 1024**2)]
    monkeypatch.setitem(SIZE_CAPS, Role.TARGETS, 1000)
    cloud.add_image("brake-1")
    with pytest.raises(Conflict, match="1,000 bytes that any ECU can hold"):
        cloud.add_image("brake-2")
    cloud.enrol("car")
    monkeypatch.setattr(forecast, "_ANY_ECU", Capabilities(metadata_limit=1000))
    rotation = Rotation(roles=["image/targets"], suite="ml-dsa-44")
    assert not cloud.signer.roots.rotate(PROGRAM, rotation).published


@slow
def test_only_the_limits_of_those_who_read_a_file_count(cloud):
    declare(cloud, "a", gateway={"metadata_limit": 9000}, brake={"metadata_limit": 8000})
    declare(cloud, "b", brake={"metadata_limit": 8000})
    declare(cloud, "partial", brake={"metadata_limit": 7000, "is_partial": True})
    declare(cloud, "retired", brake={"metadata_limit": 6000})
    declare(cloud, "stranded", brake={"metadata_limit": 900})
    cloud.enrol("silent")
    cloud.operator.retire(PROGRAM, "retired", "")
    assert cloud.signer.roots.rotate(PROGRAM, Rotation(reset_floors=True, strand=True)).published
    names = ("brake", "gateway", "door")
    cloud.delegate([delegation("*", Supplier(cloud, n, 0), hardware_ids=[n]) for n in names])
    found = cloud.link.headroom(PROGRAM)
    both = [(8000, 2, "a/brake"), (9000, 1, "a/gateway")]
    assert {
        name: [(limit.size, limit.ecus, limit.example) for limit in each.limits[:-1]]
        for name, each in found.rooms.items()
    } == {
        "image/targets": both,
        "image/snapshot": both,
        "supplier/brake": both,
        "supplier/gateway": both[1:],
        "supplier/door": [],
    }
    assert found.unreported == 2


@slow
def test_a_supplier_is_held_to_the_limits_and_withdraws_its_own(cloud):
    acme, client = Supplier(cloud, "acme", 0), cloud.operator.suppliers(PROGRAM)
    cloud.delegate([delegation("*", acme)])
    limit = len(acme.publish(acme.package("brake-1"))) + 100
    declare(cloud, "car", brake={"metadata_limit": limit})
    added = [acme.package("brake-2")]
    with pytest.raises(Conflict, match="supplier/acme would grow"):
        client.publish("acme", acme.keys, added, cloud.now)
    assert listed(cloud) == ["brake-1"]
    client.publish("acme", acme.keys, added, cloud.now, force=True)
    assert "supplier publish --withdraw" in withdraw(cloud, "brake-1", status=2).stderr
    with pytest.raises(NotFound, match="did you mean"):
        client.publish("acme", acme.keys, [], cloud.now, ["brake1"])
    client.publish("acme", acme.keys, [], cloud.now, ["brake-1"])
    assert listed(cloud) == ["brake-2"]
    assert room(cloud, "supplier/acme").size <= limit


@slow
def test_an_image_in_use_is_withdrawn_only_by_force(cloud):
    old, runs, *_ = (cloud.add_image(f"brake-{n}", b"%d" % n, release=n) for n in range(1, 7))
    cloud.enrol("car")
    reports = [cloud.report("car/gateway"), cloud.report("car/brake", installed=runs.image)]
    cloud.check_in("car", cloud.manifest("car", reports))
    cloud.assign("brake-3")
    cloud.assign("brake-4", "car")
    cloud.link.start_campaign(PROGRAM, NewCampaign(id="spring", images=["brake-5"]))
    assert cloud.link.image_uses(PROGRAM).images == {
        "brake-2": ["runs on 1 ECU(s)"],
        "brake-3": ["is assigned to vehicles that enrol later"],
        "brake-4": ["is assigned to 1 ECU(s)"],
        "brake-5": ["is offered by the campaign spring"],
    }
    assert "brake-2 runs on" in withdraw(cloud, "brake-1 brake-2", status=2).stderr
    assert "no image 'brake'" in withdraw(cloud, "brake --dry-run", status=2).stderr
    assert withdraw(cloud, "--superseded --dry-run").stdout == f"Would withdraw {old.image.name}\n"
    assert len(listed(cloud)) == 6
    cloud.link.cancel_campaign(PROGRAM, "spring")
    for _ in range(2):
        withdraw(cloud, "brake-1 brake-5")
    withdraw(cloud, "brake-2 --force")
    assert listed(cloud) == ["brake-3", "brake-4", "brake-6"]


@slow
def test_a_withdrawn_name_still_stands_for_its_image(cloud):
    cloud.add_image("brake-1", b"one")
    assert cloud.vault.load(PROGRAM).format == 1
    cloud.operator.withdraw(PROGRAM, ["brake-1"])
    assert cloud.vault.load(PROGRAM).format == 2
    with pytest.raises(Conflict, match="a different image"):
        cloud.add_image("brake-1", b"other")
    cloud.add_image("brake-1", b"one")
    assert listed(cloud) == ["brake-1"]
