from datetime import timedelta

import pytest
from pydantic import ValidationError
from tuf.api.metadata import Snapshot, Targets

from ota_core import InvalidInput
from ota_core.uptane.layout import MetadataName, Role
from ota_core.uptane.metadata import parse
from ota_core.uptane.trust import is_listed_file
from ota_service.messages.errors import Conflict, Forbidden, NotFound
from support.checks import rejected
from support.cloud import PROGRAM, Supplier, delegation
from support.serving import http


@pytest.fixture
def suppliers(cloud):
    return [Supplier(cloud, name, holder) for holder, name in enumerate(("acme", "bolt", "cog"))]


def delegate(cloud, *delegations):
    cloud.delegate(delegations)


def latest(cloud, kind):
    return parse(kind, cloud.service.images.metadata(PROGRAM, MetadataName(Role(kind.type))))


def get(cloud, path):
    return http("GET", f"{cloud.url}/v1/ota/{PROGRAM}/image/{path}")


def listed(cloud):
    return cloud.service.images.listed(PROGRAM).images


def directed(cloud, brake_runs=None):
    reports = [cloud.report("car/gateway"), cloud.report("car/brake", installed=brake_runs)]
    cloud.check_in("car", cloud.manifest("car", reports))
    data = cloud.service.director.metadata(PROGRAM, "car", MetadataName(Role.TARGETS))
    return parse(Targets, data).signed


def brake_status(cloud):
    return cloud.service.inventory.status(PROGRAM, "car").ecus[0]


def test_a_suppliers_image_is_served_and_directed_once_it_lists_it(cloud, suppliers):
    acme, idle, _ = suppliers
    delegate(cloud, delegation("*", idle), delegation("brake-*", acme, hardware_ids=["brake"]))
    target = acme.package("brake-1")
    assert get(cloud, f"targets/{target.file_name}").status == 404
    signed = acme.publish(target)
    assert get(cloud, "metadata/1.acme.json").data == signed
    assert is_listed_file(signed, latest(cloud, Snapshot).signed.meta["acme.json"])
    assert len(get(cloud, f"targets/{target.file_name}").data) == target.length
    cloud.enrol("car")
    cloud.assign("brake-1", "car")
    # A vehicle's lookup would stop at the earlier role, for want of its file.
    assert directed(cloud).targets == {}
    assert "'bolt': it has published nothing" in brake_status(cloud).held_back
    idle.publish()
    signed = directed(cloud)
    assert (list(signed.targets), signed.delegations) == (["brake-1"], None)


def test_a_supplier_that_lets_its_targets_expire_blocks_no_other_image(cloud, suppliers):
    acme = suppliers[0]
    delegate(cloud, delegation("brake-*", acme))
    acme.publish(target := acme.package("brake-1"))
    cloud.enrol("car")
    cloud.assign("brake-1")
    cloud.now += timedelta(days=181)
    cloud.add_image("gateway-1", hardware="gateway")
    cloud.assign("gateway-1")
    assert list(directed(cloud, target.image).targets) == ["gateway-1"]
    assert brake_status(cloud).state == "up-to-date"


def test_an_upload_needs_a_chain_that_gives_the_role_every_image(cloud, suppliers):
    acme, bolt, cog = suppliers
    delegate(
        cloud,
        delegation("brake-secret*", cog, terminating=True),
        delegation("brake-*", acme, hardware_ids=["brake"]),
    )
    good = acme.package("brake-1")
    for stray in (("radio-1", "brake"), ("brake-2", "radio"), ("brake-secret", "brake")):
        with pytest.raises(Forbidden, match=stray[0]):
            acme.publish(good, acme.package(*stray))
    with pytest.raises(NotFound, match="nothing is delegated"):
        bolt.publish(good)
    with rejected("bad-signature"):
        Supplier(cloud, "acme", bolt.holder).publish(good)
    with pytest.raises(Conflict, match="upload the package"):
        acme.publish(good.model_copy(update={"sha256": "0" * 64}))
    with pytest.raises(InvalidInput, match="only the Director"):
        acme.publish(good.for_ecus({"car/brake": "brake"}))
    assert list(latest(cloud, Snapshot).signed.meta) == ["targets.json"]


def test_a_supplier_delegates_only_what_it_was_given(cloud, suppliers):
    acme, bolt, cog = suppliers
    delegate(cloud, delegation("brake-*", acme))
    acme.publish(delegations=[delegation("*", bolt)])
    bolt.publish(delegations=[delegation("*", cog)])
    with pytest.raises(Forbidden):
        cog.publish(cog.package("radio-1"))
    cog.publish(target := cog.package("brake-1"))
    assert listed(cloud) == [target]
    acme.publish()
    assert listed(cloud) == []


def test_a_supplier_cannot_take_anothers_name(cloud, suppliers):
    acme, bolt, _ = suppliers
    delegate(cloud, delegation("brake-*", acme), delegation("radio-*", bolt))
    with pytest.raises(Conflict, match="already delegates"):
        acme.publish(delegations=[delegation("*", Supplier(cloud, "bolt", acme.holder))])


def test_a_supplier_cannot_delegate_to_the_name_of_a_root(cloud, suppliers):
    acme = suppliers[0]
    delegate(cloud, delegation("*", acme))
    planted = delegation("*", acme)
    planted.roles["2.root"] = planted.roles.pop("acme")
    with pytest.raises(InvalidInput, match="top-level"):
        acme.publish(delegations=[planted])


def test_a_version_has_one_content_and_never_falls(cloud, suppliers):
    acme = suppliers[0]
    delegate(cloud, delegation("*", acme))
    first, second = acme.publish(), acme.publish(acme.package("brake-1"))
    before = latest(cloud, Snapshot).version
    cloud.service.images.publish_delegated(PROGRAM, "acme", second)
    with pytest.raises(Conflict):
        cloud.service.images.publish_delegated(PROGRAM, "acme", first)
    with pytest.raises(Conflict):
        Supplier(cloud, "acme", acme.holder, version=1).publish()
    assert latest(cloud, Snapshot).version == before


def test_the_earlier_delegation_answers(cloud, suppliers):
    acme, bolt, _ = suppliers
    delegate(cloud, delegation("*", acme), delegation("*", bolt))
    ours, theirs = acme.package("brake-1"), bolt.package("brake-1", data=b"other")
    acme.publish(ours)
    bolt.publish(theirs)
    assert (listed(cloud), get(cloud, f"targets/{theirs.file_name}").status) == ([ours], 404)
    delegate(cloud, delegation("*", bolt), delegation("*", acme))
    assert listed(cloud) == [theirs]


def test_a_multi_role_image_exists_once_enough_roles_agree(cloud, suppliers):
    acme, bolt, cog = suppliers
    delegate(cloud, delegation("*", *suppliers, min_roles=2))
    acme.publish(target := acme.package("brake-1"))
    bolt.publish(bolt.package("brake-1", data=b"other"))
    with pytest.raises(NotFound):
        cloud.assign("brake-1")
    cog.publish(target)
    assert listed(cloud) == [target]


def test_new_keys_withdraw_a_roles_images_but_snapshot_keeps_its_file(cloud, suppliers):
    acme = suppliers[0]
    delegate(cloud, delegation("*", acme))
    acme.publish(target := acme.package("brake-1"))
    for delegations in ([delegation("*", Supplier(cloud, "acme", 9))], []):
        delegate(cloud, *delegations)
        assert (listed(cloud), get(cloud, f"targets/{target.file_name}").status) == ([], 404)
        assert latest(cloud, Snapshot).signed.meta["acme.json"].version == 1


def test_delegations_keep_their_order_through_releases_and_renewal(cloud, suppliers):
    acme, bolt, _ = suppliers
    delegate(cloud, delegation("b*", bolt), delegation("a*", acme, terminating=True))
    cloud.add_image("own-1")
    cloud.now += timedelta(days=100)
    cloud.signer.programs.renew(PROGRAM)
    targets = latest(cloud, Targets)
    roles = [(role.name, role.terminating) for role in targets.signed.delegations.roles.values()]
    assert (targets.version, roles) == (4, [("bolt", False), ("acme", True)])


def test_a_delegation_that_cannot_work_is_never_signed(cloud, suppliers):
    acme = suppliers[0]
    for problem, members, options in [
        ("top-level", [Supplier(cloud, "snapshot", 0)], {}),
        ("top-level", [Supplier(cloud, "2.root", 0)], {}),
        ("min_roles", [acme], {"min_roles": 2}),
        ("vote twice", [acme, Supplier(cloud, "twin", acme.holder)], {}),
    ]:
        with pytest.raises(ValidationError, match=problem):
            delegation("*", *members, **options)
    with pytest.raises(InvalidInput, match="twice"):
        delegate(cloud, delegation("a*", acme), delegation("b*", acme))
    assert (cloud.vault.load(PROGRAM).delegations, latest(cloud, Targets).version) == ([], 1)
