"""What a rotation's dry run says of suppliers and identities."""

import pytest

from oem_signer.api import Rotation, SupplierDelegation
from support.cloud import PROGRAM, Supplier, delegation, running_cloud
from support.keys import suite_keys


@pytest.fixture
def cloud(tmp_path):
    with running_cloud(tmp_path) as running:
        running.create()
        running.enrol("car")
        yield running


def dry_run(cloud):
    return cloud.signer.roots.rotate(PROGRAM, Rotation(reset_floors=True, dry_run=True))


def declare(cloud, **capabilities):
    reports = [cloud.report(ecu, capabilities=capabilities) for ecu in ("car/gateway", "car/brake")]
    cloud.check_in("car", cloud.manifest("car", reports))


@pytest.mark.parametrize(
    ("hardware", "stranded"),
    [
        (None, ["car/brake", "car/gateway"]),
        (["brake"], ["car/brake", "car/gateway"]),
        (["gateway"], ["car/gateway"]),
        (["door"], []),
    ],
)
def test_a_suppliers_keys_concern_its_hardware_and_that_vehicles_primary(cloud, hardware, stranded):
    declare(cloud, algorithms=["ed25519", "falcon-512"])
    cloud.delegate([delegation("*", Supplier(cloud, "acme", 0), hardware_ids=hardware)])
    assert [each.ecu for each in dry_run(cloud).would_strand] == stranded


def test_a_suppliers_own_targets_may_outgrow_an_ecu(cloud):
    acme = Supplier(cloud, "acme", 0)
    cloud.delegate([delegation("*", acme)])
    signed = acme.publish(acme.package("brake-1"))
    declare(cloud, metadata_limit=len(signed))
    assert dry_run(cloud).would_strand == []
    declare(cloud, metadata_limit=len(signed) - 1)
    (reason,) = {each.reason for each in dry_run(cloud).would_strand}
    assert reason.startswith("too-large: the supplier/acme role")


def test_a_suppliers_own_supplier_is_named(cloud):
    acme, (key,) = Supplier(cloud, "acme", 0), suite_keys("ed25519", 0)
    cloud.delegate([delegation("*", acme)])
    onward = SupplierDelegation(roles={"bolt": [key.public.to_pem()]}, paths=["*"])
    acme.publish(delegations=[onward])
    assert dry_run(cloud).classical_suppliers == ["bolt"]


def test_an_identity_is_judged_by_its_own_keys_and_not_the_programs(cloud):
    report = dry_run(cloud)
    assert (len(report.classical_roles), report.classical_identities) == (10, [])
