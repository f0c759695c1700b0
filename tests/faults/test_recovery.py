"""What a restore must make good, case by case, on a clock that the test turns."""

import shutil
from contextlib import ExitStack, closing
from datetime import timedelta

import pytest

from cloud_repo.api import Registration
from cloud_repo.campaigns.api import NewCampaign
from edge_node.app import create_app as edge_app
from edge_node.cache import EdgeCache
from edge_node.store import Store
from oem_signer.app import create_app as signer_app
from ota_core import InvalidInput, Rejected, Unavailable
from ota_core.io.http import Connections
from ota_core.uptane.enrolment import ProvisionedEcu
from ota_core.uptane.layout import MetadataName, Role
from ota_service.client.service import ServiceClient
from ota_service.messages.errors import Conflict
from ota_service.proxy.async_upstream import AsyncUpstream
from pqota.operator import suppliers
from pqota.operator.backup import back_up
from pqota.operator.backup_file import unpack
from pqota.operator.recovery import RecoverySources, recover
from pqota.operator.tasks import Operator
from support.cloud import PROGRAM, TOKEN, Cloud, Supplier, delegation, running_cloud
from support.fleet import Vehicle
from support.serving import serving
from vehicle_client.uplink.http_transport import HttpTransport


class Site:
    """A signer, a repository and an edge in the layout of `pqota up`, and one vehicle."""

    def __init__(self, folder, connections):
        self.folder, self.now = folder, Cloud.now
        self.cache, self.running, self._connections = folder / "cache", ExitStack(), connections
        self._start()
        self.cloud.create()
        self.car = self.enrol("car")
        self.release("brake", 1)
        assert self.car.updates() == ["brake-1"]

    def enrol(self, name):
        return Vehicle(self.cloud.link, PROGRAM, name, self.transport)

    def release(self, hardware, release, data=b"firmware"):
        name = f"{hardware}-{release}"
        self.cloud.add_image(name, data + name.encode(), hardware, release)
        self.cloud.assign(name)

    def supply(self, supplier, name):
        """As `pqota supplier publish` does it."""
        supplier.cloud = self.cloud
        added = [supplier.package(name, "cockpit", name.encode())]
        publisher = suppliers.Supplier(self.operator, PROGRAM, supplier.name, supplier.keys)
        publisher.publish(added, self.now)
        self.cloud.assign(name)

    def wait(self, **how_long):
        self.now = self.cloud.now = self.now + timedelta(**how_long)

    def back_up(self):
        back_up(self.folder / "stack", self.folder / "backup", self.now)

    def put_back(self, *, but=None):
        """The naive restore. The edge keeps its cache, and the service `but` its folder."""
        self.running.close()
        stack, saved = self.folder / "stack", self.folder / "saved"
        unpack(self.folder / "backup", saved)
        for name in {"signer", "repository"} - {but}:
            shutil.rmtree(stack / name)
            (saved / name).rename(stack / name)
        shutil.rmtree(saved)
        self.wait(minutes=1)
        self._start()
        self.car.transport = self.transport

    def recover(self, **leads):
        (outcome,) = recover(self.operator, RecoverySources(**leads))
        return outcome.recovered

    def root(self, version, repository="image"):
        """A file with the vehicle's copy."""
        path = self.folder / f"{repository}-{version}.json"
        path.write_bytes(self.car.metadata()[f"{repository}/{version}.root.json"])
        return PROGRAM, path

    def _start(self):
        keep, stack = self.running.enter_context, self.folder / "stack"
        (stack / "repository").mkdir(parents=True, exist_ok=True)
        self.cloud = keep(running_cloud(stack / "repository", vault=stack / "signer/programs"))
        self.cloud.now = self.now
        signer = keep(serving(signer_app(self.cloud.signer, TOKEN)))
        client = keep(closing(ServiceClient("signer", signer, TOKEN)))
        self.operator = Operator(client, self.cloud.client, None, None)
        cache = EdgeCache(Store(self.cache, 2**30, 0), AsyncUpstream("origin", self.cloud.url))
        self.transport = HttpTransport(self._connections, keep(serving(edge_app(cache))))


@pytest.fixture
def site(tmp_path):
    with Connections() as connections:
        made = Site(tmp_path, connections)
        with made.running:
            yield made


def move_on(site, *releases):
    for release in releases:
        site.release("brake", release)
        assert site.car.updates() == [f"brake-{release}"]


def test_control_putting_the_files_back_locks_the_vehicle_out(site):
    site.back_up()
    move_on(site, 2, 3)
    site.put_back()
    site.release("brake", 4)
    assert site.car.update().rejection.code == "metadata-rollback"
    assert site.car.runs("brake") == b"firmwarebrake-3"


def test_one_backup_restored_twice_uses_no_version_twice(site):
    site.back_up()
    move_on(site, 2, 3)
    cached = len(list(site.cache.iterdir()))
    for releases in ((4, 5, 6), (7,)):
        site.put_back()
        site.recover()
        move_on(site, *releases)  # through an edge that would answer a used number with its file
    assert len(list(site.cache.iterdir())) == cached + 4 * 3  # Snapshot, Targets and package
    assert "restored" in [
        entry.action for entry in site.operator.repository.all_audit_entries(PROGRAM, 0)
    ]


def test_until_the_lost_release_is_published_again_the_vehicle_keeps_it(site):
    site.back_up()
    move_on(site, 2)
    site.put_back()
    site.recover()
    assert site.car.update().rejection.code == "release-rollback"
    assert site.car.runs("brake") == b"firmwarebrake-2"
    site.release("brake", 2)
    assert site.car.updates() == []
    assert {
        ecu.state
        for ecu in site.operator.repository.vehicle_status(PROGRAM, "car").ecus
        if ecu.assigned
    } == {"up-to-date"}


def test_a_clock_that_is_behind_is_refused_and_a_repeat_is_not(site):
    site.back_up()
    site.put_back()
    assert site.recover().version_floor < site.recover().version_floor
    move_on(site, 2)
    site.put_back()
    site.wait(seconds=-61)  # after the backup, and before what the edge has seen
    with pytest.raises(Conflict, match="set the clock right"):
        site.recover(edge_caches=[site.cache])
    site.wait(days=-1)
    with pytest.raises(Conflict, match="set the clock right"):
        site.recover()


def test_a_supplier_that_is_yet_to_sign_again_holds_up_only_its_own_images(site):
    acme = Supplier(site.cloud, "acme", 0)
    site.cloud.delegate([delegation("acme-*", acme)])
    site.supply(acme, "acme-1")
    site.back_up()
    site.supply(acme, "acme-2")
    assert site.car.updates() == ["acme-2"]
    site.put_back()
    assert site.recover().suppliers == ["acme"]
    move_on(site, 2)
    assert site.operator.repository.vehicle_status(PROGRAM, "car").ecus[1].state == "held-back"
    acme.cloud, acme.version = site.cloud, 5
    with pytest.raises(Conflict, match="go beyond it"):
        acme.publish()
    site.supply(acme, "acme-3")
    assert site.car.updates() == ["acme-3"]


@pytest.mark.parametrize("remedy", ["edge", "name", "signer", "new snapshot key"])
def test_a_supplier_that_the_backup_never_heard_of(site, remedy):
    site.back_up()
    acme = Supplier(site.cloud, "acme", 0)
    site.cloud.delegate([delegation("acme-*", acme)])
    for name in ("acme-1", "acme-2"):
        site.supply(acme, name)
        assert site.car.updates() == [name]
    site.put_back(but="signer" if remedy == "signer" else None)
    site.recover()
    if remedy != "signer":
        site.release("brake", 2)
        assert "no longer lists acme.json" in site.car.update().rejection.detail
    if remedy == "edge":
        site.recover(edge_caches=[site.cache])
    elif remedy == "name":
        site.recover(suppliers=[(PROGRAM, "acme")])
    elif remedy == "new snapshot key":
        site.operator.rotate(PROGRAM, ["image/snapshot"])
    move_on(site, 3)
    site.cloud.delegate([delegation("acme-*", acme)])
    site.supply(acme, "acme-3")
    assert site.car.updates() == ["acme-3"]


@pytest.mark.parametrize("source", ["edge", "vehicle", "signer"])
def test_later_roots_are_taken_on_and_the_online_keys_they_list_are_replaced(site, source):
    site.back_up()
    site.operator.rotate(PROGRAM, ["online"], reset_floors=True)
    move_on(site, 2)
    site.put_back(but="signer" if source == "signer" else None)
    leads = {
        "edge": {"edge_caches": [site.cache], "roots": [site.root(2, "director")]},
        "vehicle": {"roots": [site.root(2), site.root(2, "director")]},
        "signer": {},
    }
    recovered = site.recover(**leads[source])
    assert len(recovered.lost_keys) == 6
    assert recovered.lost_images == (["brake-2"] if source == "signer" else [])
    assert site.car.update().rejection is not None
    assert site.operator.rotate(PROGRAM, recovered.lost_keys).published
    move_on(site, 3)
    assert site.car.ecu("brake").state.root_versions == {"image": 3, "director": 3}
    assert site.cloud.vault.load(PROGRAM).epoch == 1


def test_a_surviving_signer_brings_its_new_offline_keys(site):
    site.back_up()
    site.operator.rotate(PROGRAM, ["offline"])
    move_on(site, 2)
    site.put_back(but="signer")
    recovered = site.recover()
    assert (recovered.lost_keys, recovered.lost_images) == ([], ["brake-1", "brake-2"])
    move_on(site, 3)


def test_a_surviving_repository_brings_its_roots_and_releases(site):
    site.back_up()
    site.operator.rotate(PROGRAM, ["online"])
    move_on(site, 2)
    site.put_back(but="repository")
    with pytest.raises(Rejected):
        site.operator.renew(PROGRAM)
    assert site.recover().lost_keys == []
    assert [each.image.name for each in site.operator.repository.list_images(PROGRAM).images] == [
        "brake-1",
        "brake-2",
    ]
    site.operator.rotate(PROGRAM, ["offline"])
    move_on(site, 3)


def test_a_surviving_repository_brings_its_delegations_and_revocations(site):
    gone, left, right = (Supplier(site.cloud, name, n) for n, name in enumerate("abc"))
    site.cloud.delegate([delegation("a-*", gone)])
    site.back_up()
    later = [
        delegation("b-*", left, right, hardware_ids=["cockpit"], terminating=True, min_roles=1)
    ]
    site.cloud.delegate(later)
    site.put_back(but="repository")
    site.recover()
    assert site.cloud.signer.delegations.listed(PROGRAM).delegations == later


def test_a_lost_ciphertext_is_made_again(site):
    package = site.cloud.add_image("brake-2", b"secret", release=2, encrypted=True).sha256
    site.cloud.assign("brake-2")
    plain = {
        package,
        *(each.sha256 for each in site.operator.repository.list_images(PROGRAM).images),
    }
    (lost,) = (p for p in site.folder.glob("stack/repository/blobs/*/*") if p.name not in plain)
    lost.unlink()
    assert "503" in site.car.update().failure
    site.wait(minutes=1)
    assert site.recover().lost_images == []
    assert site.car.updates() == ["brake-2"]


def test_roots_that_cannot_be_built_on_are_refused_and_nothing_changes(site):
    site.back_up()
    for keys in ("image/timestamp", "image/timestamp", "image/targets"):
        site.operator.rotate(PROGRAM, [keys])
    move_on(site, 2)
    site.put_back()
    record = site.cloud.vault.load(PROGRAM)
    with pytest.raises(Conflict, match="image/targets keys that were made after this backup"):
        site.recover(edge_caches=[site.cache])
    with pytest.raises(Conflict, match="version 2 is missing"):
        site.recover(roots=[site.root(3)])
    _, forged = site.root(2)
    forged.write_text(forged.read_text().replace('"expires":"20', '"expires":"21'))
    with pytest.raises(Rejected, match="untrusted-root"):
        site.recover(roots=[(PROGRAM, forged)])
    forged.write_text("not JSON")
    with pytest.raises(Rejected, match="malformed"):
        site.recover(roots=[(PROGRAM, forged)])
    with pytest.raises(InvalidInput, match="top-level role"):
        site.recover(suppliers=[(PROGRAM, "snapshot")])
    assert site.cloud.vault.load(PROGRAM) == record
    assert "restored" not in [
        entry.action for entry in site.operator.repository.all_audit_entries(PROGRAM, 0)
    ]


def test_a_root_that_only_the_fleet_has_is_not_signed_a_second_time(site):
    site.back_up()
    site.wait(days=400)
    site.operator.renew(PROGRAM)
    move_on(site, 2)
    site.put_back()
    site.recover()
    move_on(site, 3)  # it was a renewal, so the keys are the same
    site.operator.renew(PROGRAM)
    assert site.cloud.service.images.metadata(PROGRAM, MetadataName(Role.ROOT)) == (
        site.root(1)[1].read_bytes()
    )
    report = site.operator.rotate(PROGRAM, ["image/timestamp"])
    assert not report.published
    assert {each.reason for each in report.would_strand} == {
        "it reports Image Root 2, which the backup lacked"
    }
    site.recover(roots=[site.root(2), site.root(2, "director")])
    assert site.operator.rotate(PROGRAM, ["image/timestamp"]).published
    move_on(site, 4)


@pytest.mark.parametrize("changes", [1, 4, 5])
def test_ecus_prove_their_last_four_changes_of_keys_again(site, changes):
    site.back_up()
    for _ in range(changes):
        site.operator.rotate(PROGRAM, ["identity"])
        site.car.updates()
    move_on(site, 2, 3)
    site.put_back(but="signer")
    site.recover()
    site.release("brake", 4)
    assert "422" in site.car.update().failure
    if changes > 4:
        assert "422" in site.car.update().failure
        site.car.readmit(site.cloud.link)
    assert site.car.updates() == ["brake-4"]
    assert site.car.updates() == []
    assert [site.car.ecu(name)._identity.successions for name in site.car.boards] == [[]] * 3


def test_a_vehicle_enrolled_after_the_backup_keeps_its_keys_and_enrols_again(site):
    ecus = [
        ProvisionedEcu(id=f"van/{h}", hardware=h, primary=h == "gateway") for h in site.car.boards
    ]
    unused = site.cloud.link.register(PROGRAM, "van", Registration(ecus=ecus)).token
    site.back_up()
    late = [site.enrol("van"), site.enrol("bus")]
    for release in (2, 3):
        site.release("brake", release)
        assert [each.updates() for each in late] == [[f"brake-{release}"]] * 2
    site.put_back()
    assert site.recover().voided_tokens == ["van"]
    site.release("brake", 4)
    for each in late:
        each.transport = site.transport
    with pytest.raises(Unavailable, match="403"):
        late[0].spend(unused)
    for each in late:
        each.enrol_again(site.cloud.link)
        assert each.updates() == ["brake-4"]


def test_a_campaign_that_was_cancelled_since_does_not_run_again(site):
    site.cloud.add_image("brake-bad", release=2)
    site.cloud.service.campaigns.start(PROGRAM, NewCampaign(id="spring", images=["brake-bad"]))
    site.back_up()
    site.cloud.service.campaigns.cancel(PROGRAM, "spring")
    site.put_back()
    assert site.recover().paused_campaigns == ["spring"]
    assert site.car.updates() == []
