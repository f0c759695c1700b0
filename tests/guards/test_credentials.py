"""What is valid for one vehicle or program does nothing for another."""

import json

import pytest

from cloud_repo.api import Enrolment, NewEcu, NewVehicle, Registration
from ota_core.errors import Rejected
from ota_core.uptane.enrolment import ProvisionedEcu
from ota_core.uptane.routes import Routes
from ota_service.messages.errors import Conflict, NotFound
from support.cloud import IDENTITY, PROGRAM, TOKEN, Supplier, delegation, running_cloud
from support.keys import suite_keys
from support.serving import http


@pytest.fixture
def cloud(tmp_path):
    with running_cloud(tmp_path) as running:
        running.create()
        running.other = running.create(program="other")
        yield running


def pems(holder):
    return [key.public.to_pem() for key in suite_keys(IDENTITY, holder)]


def post(cloud, path, body):
    return http("POST", cloud.url + path, body=body, headers={"Content-Type": "application/json"})


def test_an_enrolment_token_is_for_one_vehicle_of_one_program(cloud):
    def register(program, vehicle):
        ecus = [ProvisionedEcu(id=f"{vehicle}/gateway", hardware="gateway", primary=True)]
        return cloud.service.registrar.register(program, vehicle, Registration(ecus=ecus)).token

    def enrol(program, vehicle, token):
        body = json.dumps({"token": token, "public_keys": {f"{vehicle}/gateway": pems(0)}})
        return post(cloud, Routes(program, vehicle).enrolment, body).status

    own, *others = (register(*each) for each in ((PROGRAM, "a"), (PROGRAM, "b"), ("other", "a")))
    assert [enrol(PROGRAM, "a", each) for each in (*others, TOKEN, own)] == [403, 403, 403, 204]
    as_operator = {"Authorization": f"Bearer {others[0]}"}
    assert http("GET", f"{cloud.url}/v1/programs", headers=as_operator).status == 401


def test_a_vehicles_keys_speak_for_no_other(cloud):
    cloud.enrol("a")
    cloud.enrol("b")
    namesakes = [
        NewEcu(id=f"a/{hardware}", hardware=hardware, primary=not n, public_keys=pems(10 + n))
        for n, hardware in enumerate(("gateway", "brake"))
    ]
    cloud.service.registrar.enrol("other", Enrolment(vehicles=[NewVehicle(id="a", ecus=namesakes)]))
    own, stolen = cloud.manifest("a"), cloud.identities["a/gateway"]
    borrowed = [cloud.report("b/gateway"), cloud.report("b/brake", cloud.identities["a/brake"])]
    for program, vehicle, manifest in (
        ("other", "a", own),
        (PROGRAM, "b", own),
        (PROGRAM, "b", cloud.manifest("b", keys=stolen)),
        (PROGRAM, "b", cloud.manifest("b", borrowed)),
    ):
        assert post(cloud, Routes(program, vehicle).manifest, manifest).status == 422
        assert cloud.service.inventory.status(program, vehicle).last_seen is None
    assert post(cloud, Routes(PROGRAM, "a").manifest, own).status == 204


def test_a_programs_keys_packages_and_suppliers_count_in_no_other(cloud):
    target = cloud.add_image("brake-1")
    acme = Supplier(cloud, "acme", 0)
    cloud.delegate([delegation("*", acme)])
    own = cloud.vault.load(PROGRAM).publication
    with pytest.raises(Conflict, match="a different"):
        cloud.link.publish("other", own)
    with pytest.raises(Rejected):
        cloud.link.publish(
            "other", cloud.other.model_copy(update={"image_targets": own.image_targets})
        )
    signed = acme.publish()
    with pytest.raises(NotFound, match="nothing is delegated"):
        cloud.client.upload("/v1/programs/other/roles/acme", [signed])
    for program, status in ((PROGRAM, 200), ("other", 404)):
        path = Routes(program, "a").target(target.file_name)
        assert http("GET", cloud.url + path).status == status
    with pytest.raises(NotFound):
        list(cloud.link.stored_package("other", target.sha256))
