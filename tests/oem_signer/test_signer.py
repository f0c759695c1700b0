import stat
from contextlib import closing
from datetime import timedelta

import pytest
from tuf.api.metadata import Root, Targets

from oem_signer.api import ImageDetails, Rotation, SimulatedRotation, SupplierDelegations
from oem_signer.app import create_app
from oem_signer.simulation import add_simulation
from ota_core import Unavailable
from ota_core.uptane.layout import KeyRole, MetadataName, Repository, Role
from ota_core.uptane.metadata import epoch_of, parse
from ota_core.uptane.targets import entries
from ota_core.uptane.trust import Trust
from ota_core.uptane.tuf_keys import key_id
from ota_service.client.service import ServiceClient
from ota_service.messages.errors import Conflict, NotFound
from ota_service.messages.programs import ClockOffset, NewProgram
from pqota.clients.signer import SignerClient
from support.cloud import PROGRAM, TOKEN, Supplier, delegation, running_cloud
from support.keys import key
from support.serving import http, serving


@pytest.fixture
def cloud(tmp_path):
    with running_cloud(tmp_path) as running:
        running.first = running.create()
        yield running


@pytest.fixture
def client(cloud):
    with (
        serving(create_app(cloud.signer, TOKEN)) as url,
        closing(ServiceClient("signer", url, TOKEN)) as connected,
    ):
        yield SignerClient(connected)


def published(cloud, kind):
    return parse(kind, cloud.service.images.metadata(PROGRAM, MetadataName(Role(kind.type))))


def test_offline_keys_stay_with_the_signer(cloud, tmp_path):
    cloud.service.programs.create(NewProgram(id="second", suite="ed25519"))
    with serving(create_app(cloud.signer, TOKEN)) as url:
        reply = http(
            "POST",
            f"{url}/v1/programs",
            json={"id": "second", "suite": "ed25519"},
            headers={"Authorization": f"Bearer {TOKEN}"},
        )
    assert reply.status == 201
    record = tmp_path / "vault" / "second.json"
    assert stat.S_IMODE(record.stat().st_mode) == 0o600
    elsewhere = reply.data + b"".join(file.read_bytes() for file in tmp_path.glob("repository*"))
    for pems in cloud.vault.load("second").private_keys.values():
        secret = pems[0].splitlines()[1].encode()
        assert secret in record.read_bytes()
        assert secret not in elsewhere


def test_a_hostile_repository_cannot_name_an_offline_key(cloud):
    genuine = cloud.link.online_keys(PROGRAM)
    planted = key("ed25519").public
    genuine.public_keys[KeyRole.IMAGE_TARGETS] = [planted.to_pem()]
    cloud.link.online_keys, cloud.link.publish = lambda _: genuine, lambda *_: None
    first = cloud.signer.programs.create(NewProgram(id="second", suite="ed25519"))
    assert key_id(planted) not in first.roots[Repository.IMAGE][0]


def test_a_program_is_never_made_twice(cloud):
    with pytest.raises(Conflict):
        cloud.signer.programs.create(NewProgram(id=PROGRAM, suite="ed25519"))
    assert cloud.vault.load(PROGRAM).publication == cloud.first


def test_a_name_stands_for_one_image(cloud):
    target = cloud.add_image("brake-1", b"one")
    assert cloud.add_image("brake-1", b"one") == target
    with pytest.raises(Conflict):
        cloud.add_image("brake-1", b"other")
    assert published(cloud, Targets).version == 2


def test_repeating_a_failed_request_finishes_it(cloud, monkeypatch):
    def down(*_):
        raise Unavailable("down")

    with monkeypatch.context() as patch, pytest.raises(Unavailable):  # noqa: PT012
        patch.setattr(cloud.link, "publish", down)
        cloud.add_image("brake-1")
    cloud.add_image("brake-1")
    targets = published(cloud, Targets)
    assert (targets.version, list(targets.signed.targets)) == (2, ["brake-1"])


@pytest.mark.parametrize(("days", "targets", "root"), [(89, 1, 1), (90, 2, 1), (800, 2, 2)])
def test_renewal_signs_what_is_past_half_its_life(cloud, days, targets, root):
    cloud.now += timedelta(days=days)
    cloud.signer.programs.renew(PROGRAM)
    assert (published(cloud, Targets).version, published(cloud, Root).version) == (targets, root)


def test_bad_requests_are_named(cloud):
    with pytest.raises(NotFound):
        cloud.signer.programs.renew("absent")


def test_dependencies_are_signed_into_image_targets(cloud, client):
    rules = {"requires": {"gate way&=": 2, "radio": 0}, "conflicts": ["radio-3", "radio-4"]}
    details = ImageDetails(hardware_id="brake", release=1, **rules)
    client.add_image(PROGRAM, "brake-1", details, [b"firmware"])
    client.add_image(PROGRAM, "plain", ImageDetails(hardware_id="b", release=1), [b"x"])
    listed = entries(published(cloud, Targets).signed)
    assert [each.model_dump(include=set(rules)) for each in listed] == [
        rules,
        {"requires": {}, "conflicts": []},
    ]
    with pytest.raises(Conflict):
        cloud.add_image("brake-1")


@pytest.mark.parametrize("repository", Repository)
def test_a_rotated_root_is_signed_by_the_old_keys_and_the_new(cloud, client, repository):
    def root(version):
        name = MetadataName(Role.ROOT, version)
        if repository is Repository.IMAGE:
            return cloud.service.images.metadata(PROGRAM, name)
        return cloud.service.director.metadata(PROGRAM, "car", name)

    trust = Trust.first(root(1))
    for version in (2, 3):
        rotation = Rotation(roles=[f"{repository}/root"])
        client.rotate(PROGRAM, rotation)
        earlier, trust = trust, trust.after_root(root(version))
        assert trust.has_other_keys(Role.ROOT, earlier)
        assert not trust.has_other_keys(Role.TARGETS, earlier)
    cloud.now += timedelta(days=400)
    cloud.signer.programs.renew(PROGRAM)
    assert not trust.after_root(root(4)).has_other_keys(Role.ROOT, trust)


def test_an_epoch_rises_on_request_and_outlives_rotation_and_renewal(cloud, client):
    for new_epoch in (True, False):
        rotation = Rotation(roles=["image/root"], reset_floors=new_epoch)
        client.rotate(PROGRAM, rotation)
    cloud.now += timedelta(days=400)
    cloud.signer.programs.renew(PROGRAM)
    chain = cloud.vault.load(PROGRAM).publication.roots[Repository.IMAGE]
    assert [epoch_of(Trust.first(root.encode()).root.signed) for root in chain] == [0, 1, 1, 1]
    with pytest.raises(ValueError, match="name some keys"):
        Rotation()


def test_a_suppliers_package_is_signed_and_uploaded_but_not_listed(cloud, client):
    acme = Supplier(cloud, "acme", 0)
    listed = SupplierDelegations(delegations=[delegation("brake-*", acme)])
    for _ in range(2):
        client.delegate(PROGRAM, listed)
    details = ImageDetails(hardware_id="brake", release=1)
    target = client.sign_package(PROGRAM, "brake-1", details, [b"x"])
    targets = published(cloud, Targets)
    assert (targets.version, targets.signed.targets) == (2, {})
    acme.publish(target)
    assert cloud.service.images.listed(PROGRAM).images == [target]


def test_a_real_program_is_never_copied_deleted_timed_or_given_keys(cloud):
    add_simulation(app := create_app(cloud.signer, TOKEN), cloud.signer)
    rotation = SimulatedRotation(roles=["director/time"], private_keys={})
    with serving(app) as url, closing(ServiceClient("signer", url, TOKEN)) as connected:
        signer = SignerClient(connected)
        for attempt in (
            lambda: signer.copy_program(PROGRAM, "twin"),
            lambda: signer.delete_program(PROGRAM),
            lambda: signer.set_clock(PROGRAM, ClockOffset(seconds=1)),
            lambda: signer.rotate_to_imported_keys(PROGRAM, rotation),
        ):
            with pytest.raises(Conflict, match="only a simulated program"):
                attempt()
