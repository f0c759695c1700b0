"""A Secondary under a Primary that lies."""

import pytest

from ota_core.uptane.layout import Role
from support.backend import DIRECTOR
from support.checks import flip
from vehicle_client.link_protocol import Answer, Bundle
from vehicle_client.secondary import Secondary


class Meddling:
    def __init__(self, link, operation, change):
        self.link, self.operation, self.change = link, operation, change

    def call(self, operation, body):
        if operation == self.operation:
            body = [self.change(b"".join(body))]
        return self.link.call(operation, body)


def update_with(car, operation, change):
    return car.update(lambda link: Meddling(link, operation, change))


def replacing_targets(data):
    def change(body):
        bundle = Bundle.model_validate_json(body)
        bundle.files[DIRECTOR]["targets.json"] = data.decode()
        return bundle.model_dump_json().encode()

    return change


@pytest.mark.parametrize("ecu", ["brake", "cockpit"])
def test_it_checks_the_package_itself(car, backend, ecu):
    before = car.runs(ecu)
    backend.release((backend.add_package("new", b"new image", ecu, 3), ecu))
    result = update_with(car, "stage", lambda package: flip(package, -1))
    assert (result.rejection.code, car.runs(ecu)) == ("hash-mismatch", before)
    assert backend.last_reports()[ecu].rejection.code == "hash-mismatch"


def test_a_partial_verifier_refuses_old_targets(car, backend, next_brake):
    backend.release((next_brake, "brake"))
    old = backend.files[backend.path(DIRECTOR, Role.TARGETS, 1)]
    assert update_with(car, "prepare", replacing_targets(old)).rejection.code == "metadata-rollback"


def test_a_partial_verifier_checks_the_directors_signature(car, backend, next_brake):
    backend.release((next_brake, "brake"))
    genuine = backend.files[backend.path(DIRECTOR, Role.TARGETS)]
    edited = genuine.replace(b'"releaseCounter":3', b'"releaseCounter":4')
    assert update_with(car, "prepare", replacing_targets(edited)).rejection.code == "bad-signature"


def test_a_full_verifier_does_not_settle_for_targets_alone(car, backend):
    backend.release((backend.add_package("cockpit-1", b"one", "cockpit", 1), "cockpit"))

    def director_only(body):
        files = Bundle.model_validate_json(body).files
        return Bundle(files={DIRECTOR: files[DIRECTOR]}).model_dump_json().encode()

    assert update_with(car, "prepare", director_only).rejection.code == "malformed"
    assert car.runs("cockpit") is None


@pytest.mark.parametrize("operation", ["try", "commit", "stage", "sync", "prepare", "nonsense"])
def test_no_lone_order_starts_the_old_image_in_the_spare_slot(car, backend, next_brake, operation):
    backend.release((next_brake, "brake"))
    car.update()
    answer = Answer.model_validate_json(Secondary(car.ecu("brake")).call(operation, [b"{}"]))
    assert answer.rejection is not None
    assert (car.runs("brake"), car.ecu("brake").slots.running.name) == (b"three", "brake-3")
