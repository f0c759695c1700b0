"""The real agent, enrolled with the real Director."""

from contextlib import contextmanager
from datetime import timedelta
from types import SimpleNamespace

from cloud_repo.api import Registration
from ota_core.crypto.algorithms import ALGORITHMS
from ota_core.io.http import Connections
from ota_core.uptane.enrolment import EnrolmentRequest, ProvisionedEcu
from ota_core.uptane.routes import Routes
from support.car import LEVELS, Car
from support.cloud import PROGRAM
from vehicle_client.uplink.http_transport import HttpTransport, dateless_tls


@contextmanager
def enrolled_car(cloud, algorithms=ALGORITHMS, **other_keys):
    ecus = [ProvisionedEcu(id=name, hardware=name, primary=name == "gateway") for name in LEVELS]
    given = cloud.service.registrar.register(PROGRAM, "car", Registration(ecus=ecus))
    factory = SimpleNamespace(
        routes=Routes(PROGRAM, "car"), now=given.time, latest_metadata=lambda: given.metadata
    )
    with Connections(dateless_tls(None)) as connections:
        car = Car(factory, algorithms, transport=HttpTransport(connections, cloud.url, {}))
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
