"""What no vehicle can still need is deleted, and nothing else."""

from datetime import timedelta

import pytest
from sqlalchemy import select

from cloud_repo.programs.series import VERSIONS_KEPT
from cloud_repo.storage.tables import MetadataRow, ProgramRow
from oem_signer.api import ImageDetails, Rotation, Withdrawal
from ota_core import Unavailable
from ota_core.io.clock import wall_clock
from ota_core.uptane.layout import KeyRole, Repository
from support.cloud import PROGRAM, Supplier, delegation
from support.enrolled import enrolled_car

pytestmark = pytest.mark.slow


def versions(cloud, repository, role):
    query = select(MetadataRow.version).filter_by(repository=repository, role=role)
    with cloud.database.reading() as session:
        return sorted(session.scalars(query))


def stored(cloud):
    return {key.removeprefix(f"{PROGRAM}/") for key, _ in cloud.blobs.listing(PROGRAM)}


def withdraw(cloud, name):
    cloud.signer.images.withdraw(PROGRAM, Withdrawal(images=[name]))


def test_rotations_leave_every_root_and_only_the_latest_of_the_rest(cloud, monkeypatch):
    monkeypatch.setitem(VERSIONS_KEPT, Repository.IMAGE, 3)
    with enrolled_car(cloud) as car:
        cloud.add_image("brake-2", b"secret", release=2, encrypted=True)
        cloud.enrol("other")
        for _ in range(4):
            assert cloud.signer.roots.rotate(PROGRAM, Rotation(roles=list(KeyRole))).published
            cloud.check_in("other")
        assert [versions(cloud, name, "root") for name in Repository] == 2 * [[1, 2, 3, 4, 5]]
        assert versions(cloud, "image", "snapshot") == [5, 6, 7]
        assert versions(cloud, "image", "targets") == [7, 9, 11]
        assert versions(cloud, "image", "timestamp") == [7]
        assert versions(cloud, "director", "targets") == [1, 3, 4]  # the car's, and the other's
        held = cloud.link.holdings(PROGRAM)
        assert (stored(cloud), held.faults) == ({each.sha256 for each in held.packages}, [])
        assert len(held.packages) == 3
        cloud.assign("brake-2")
        for _ in range(2):  # it has slept through all of that
            car.update()
        assert car.runs("brake") == b"secret"


def test_a_suppliers_versions_are_counted_and_not_subtracted(cloud, monkeypatch):
    monkeypatch.setitem(VERSIONS_KEPT, Repository.IMAGE, 2)
    cloud.delegate([delegation("*", acme := Supplier(cloud, "acme", 0))])
    for acme.version in (0, 1000, 2000):
        acme.publish()
    assert versions(cloud, "image", "acme") == [1001, 2001]


def test_a_package_stays_while_any_role_lists_it(cloud):
    cloud.delegate([delegation("*", acme := Supplier(cloud, "acme", 0))])
    shared = cloud.add_image("brake-1")
    acme.publish(shared)
    cloud.delegate([])
    withdraw(cloud, "brake-1")
    assert stored(cloud) == {shared.sha256}
    cloud.delegate([delegation("*", acme)])
    acme.publish()
    assert stored(cloud) == set()


def test_a_package_that_was_never_listed_has_30_days(cloud):
    def after(days, created):
        with cloud.database.writing() as session:
            session.get(ProgramRow, PROGRAM).created = int(start.timestamp()) + created
        cloud.service.programs._clock = lambda: start + timedelta(days=days)
        listed.add(cloud.add_image(f"brake-{len(listed)}", b"%d" % len(listed)).sha256)
        return stored(cloud) - listed

    start, listed, details = wall_clock(), set(), ImageDetails(hardware_id="brake", release=1)
    unlisted = cloud.signer.images.sign_package(PROGRAM, "unlisted", details, [b"x"]).sha256
    assert after(29, created=-3600) == {unlisted}
    assert after(31, created=3600) == {unlisted}  # it would be an earlier database's
    assert after(31, created=-3600) == set()
    assert stored(cloud) == listed


def test_a_store_that_will_not_delete_fails_no_publication(cloud, monkeypatch):
    def refuse(key):
        raise Unavailable("AccessDenied")

    target = cloud.add_image("brake-1")
    monkeypatch.setattr(cloud.blobs, "remove", refuse)
    withdraw(cloud, "brake-1")
    assert (cloud.link.list_images(PROGRAM).images, stored(cloud)) == ([], {target.sha256})


@pytest.mark.parametrize("simulation", [True])
def test_a_simulated_program_keeps_all_that_its_attacker_could_have_recorded(cloud, monkeypatch):
    monkeypatch.setitem(VERSIONS_KEPT, Repository.IMAGE, 1)
    cloud.mark_simulated()
    target = cloud.add_image("brake-1")
    withdraw(cloud, "brake-1")
    assert (versions(cloud, "image", "targets"), stored(cloud)) == ([1, 2, 3], {target.sha256})


def test_limits_and_uses_are_counted_on_each_database(cloud):
    cloud.delegate([delegation("*", Supplier(cloud, "acme", 0), hardware_ids=["brake"])])
    with enrolled_car(cloud) as car:
        car.metadata_limit = 2**20
        cloud.assign("brake-1", "car")
        car.update()
    found = cloud.link.headroom(PROGRAM).rooms
    assert found["supplier/acme"].limits[0].size == found["image/targets"].limits[0].size == 2**20
    assert list(cloud.link.image_uses(PROGRAM).images) == ["brake-1"]
