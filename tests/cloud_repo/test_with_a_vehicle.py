"""The real agent against the real Director."""

from contextlib import contextmanager
from datetime import timedelta
from types import SimpleNamespace

import pytest

from cloud_repo.api import Registration
from ota_core.uptane.enrolment import EnrolmentRequest, ProvisionedEcu
from ota_core.uptane.layout import Routes
from support.car import LEVELS, Car
from support.cloud import PROGRAM
from support.keys import suite_keys
from vehicle_client.http_transport import HttpTransport, dateless_tls, new_connections


@contextmanager
def enrolled_car(cloud, **other_keys):
    ecus = [ProvisionedEcu(id=name, hardware=name, primary=name == "gateway") for name in LEVELS]
    given = cloud.service.registrar.register(PROGRAM, "car", Registration(ecus=ecus))
    factory = SimpleNamespace(
        routes=Routes(PROGRAM, "car"), now=given.time, latest_metadata=lambda: given.metadata
    )
    with new_connections(dateless_tls(None)) as connections:
        car = Car(factory, transport=HttpTransport(connections, cloud.url, {}))
        keys = {name: car.ecu(name).identity for name in LEVELS} | other_keys
        pems = {name: [key.public.to_pem() for key in own] for name, own in keys.items()}
        request = EnrolmentRequest(token=given.token, public_keys=pems)
        cloud.service.registrar.activate(PROGRAM, "car", request)
        cloud.add_image("brake-1")
        cloud.assign("brake-1")
        cloud.now += timedelta(hours=1)
        yield car


def ecus(cloud):
    return {ecu.id: ecu for ecu in cloud.service.inventory.status(PROGRAM, "car").ecus}


@pytest.mark.parametrize(("healthy", "ends"), [(True, "up-to-date"), (False, "fell-back")])
def test_the_director_counts_only_an_image_that_booted_healthy(cloud, healthy, ends):
    with enrolled_car(cloud) as car:
        car.boards["brake"].needs_reboot, car.boards["brake"].healthy = True, healthy
        car.update()
        car.reboot("brake")
        assert (car.runs("brake"), ecus(cloud)["brake"].state) == (b"firmware", "pending")
        car.update()
        assert ecus(cloud)["brake"].state == ends


def test_a_secondary_whose_reports_are_refused_does_not_cut_the_vehicle_off(cloud):
    with enrolled_car(cloud, cockpit=suite_keys("ed25519", 7)) as car:
        result = car.update()
    assert (result.failure, result.silent) == (None, ["cockpit"])
    assert (ecus(cloud)["brake"].state, ecus(cloud)["cockpit"].silent) == ("up-to-date", True)


def test_a_primary_whose_manifest_is_refused_gets_nothing(cloud):
    with enrolled_car(cloud, gateway=suite_keys("ed25519", 7)) as car:
        assert ("422" in car.update().failure, car.runs("brake")) == (True, None)
