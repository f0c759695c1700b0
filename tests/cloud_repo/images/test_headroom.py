"""The repository takes no supplier's file that would outgrow an ECU."""

import pytest

from ota_service.messages.errors import Conflict
from support.cloud import PROGRAM, Supplier, delegation

pytestmark = pytest.mark.slow


def enrol_with_limit(cloud, limit):
    cloud.enrol("car")
    brake = cloud.report("car/brake", capabilities={"metadata_limit": limit})
    cloud.check_in("car", cloud.manifest("car", [cloud.report("car/gateway"), brake]))


def test_a_suppliers_own_targets(cloud):
    cloud.delegate([delegation("*", acme := Supplier(cloud, "acme", 0))])
    first = acme.package("brake-1")
    enrol_with_limit(cloud, len(acme.publish(first)) + 100)
    renewed = acme.publish(first)
    with pytest.raises(Conflict, match="supplier/acme would grow"):
        acme.publish(first, acme.package("brake-2"))
    assert cloud.link.delegated_targets(PROGRAM, "acme") == renewed


def test_the_snapshot_that_would_list_it(cloud):
    acme = Supplier(cloud, "acme", 0)
    cloud.delegate([delegation("*", acme, hardware_ids=["door"])])
    enrol_with_limit(cloud, cloud.link.headroom(PROGRAM).rooms["image/snapshot"].size + 50)
    with pytest.raises(Conflict, match="image/snapshot would grow"):
        acme.publish()
