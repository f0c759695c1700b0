"""A Secondary under a Primary that lies."""

import pytest

from ota_core.uptane.layout import Role
from support.backend import DIRECTOR, resigned
from support.checks import flip
from vehicle_client.link.protocol import Answer, Bundle, Operation
from vehicle_client.link.secondary import Secondary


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
    assert (
        update_with(car, "evaluate", replacing_targets(old)).rejection.code == "metadata-rollback"
    )


def test_a_partial_verifier_checks_the_directors_signature(car, backend, next_brake):
    backend.release((next_brake, "brake"))
    genuine = backend.files[backend.path(DIRECTOR, Role.TARGETS)]
    edited = genuine.replace(b'"releaseCounter":3', b'"releaseCounter":4')
    assert update_with(car, "evaluate", replacing_targets(edited)).rejection.code == "bad-signature"


def test_a_full_verifier_does_not_settle_for_targets_alone(car, backend):
    backend.release((backend.add_package("cockpit-1", b"one", "cockpit", 1), "cockpit"))

    def director_only(body):
        files = Bundle.model_validate_json(body).files
        return Bundle(files={DIRECTOR: files[DIRECTOR]}).model_dump_json().encode()

    assert "no timestamp.json" in update_with(car, "evaluate", director_only).failure
    assert car.runs("cockpit") is None


@pytest.mark.parametrize("operation", [*Operation, "nonsense"])
def test_no_order_starts_the_old_image_in_the_spare_slot(car, backend, next_brake, operation):
    old = car.ecu("brake").slots.confirmed
    backend.release((next_brake, "brake"))
    car.update()
    secondary = Secondary(car.ecu("brake"))
    for order in (operation, "activate", "verify", "commit"):
        secondary.call(order, [old.model_dump_json().encode()])
    assert (car.runs("brake"), car.ecu("brake").slots.confirmed.name) == (b"three", "brake-3")


def test_it_commits_nothing_that_has_not_proved_healthy(car, backend, next_brake):
    backend.release((next_brake, "brake"))
    car.boards["brake"].needs_reboot = True
    car.update()
    Secondary(car.ecu("brake")).call("commit", [])
    assert (car.ecu("brake").slots.confirmed.name, car.ecu("brake").slots.floor) == ("brake-2", 2)


def test_each_is_offered_the_directors_new_metadata_once(car, backend):
    backend.publish(DIRECTOR)
    offers = []
    for _ in range(2):
        update_with(
            car, "offer", lambda body: offers.append(Bundle.model_validate_json(body)) or body
        )
    assert [set(offer.files[DIRECTOR]) for offer in offers] == [
        {"targets.json"},
        {"timestamp.json", "snapshot.json", "targets.json"},
    ]
    targets = backend.files[backend.path(DIRECTOR, Role.TARGETS)]
    assert [car.metadata(name)["director/targets.json"] for name in car.boards] == [targets] * 3


@pytest.fixture
def staged(car, backend, next_brake):
    """The brake holds `three`, but the vehicle moved off before it could start."""
    gateway, slots = car.boards["gateway"], car.boards["brake"].slots.files
    gateway.objection = lambda: "moving" if "a" in slots else None
    backend.release((next_brake, "brake"))
    car.update()
    assert car.ecu("brake").slots.staged == next_brake.image
    return next_brake.image


def order_start(car, image):
    answer = Secondary(car.ecu("brake")).call("activate", [image.model_dump_json().encode()])
    return Answer.model_validate_json(answer).progress, car.runs("brake")


def test_a_staged_image_cannot_be_started_once_the_director_withdraws_it(car, backend, staged):
    backend.listed[DIRECTOR] = {}
    backend.publish(DIRECTOR)
    car.update()
    assert order_start(car, staged) == ("lost", b"two")


def test_no_order_overrides_its_own_state_management(car, staged):
    car.boards["brake"].objecting = "braking"
    assert order_start(car, staged) == ("postponed", b"two")
    car.boards["brake"].objecting = None
    assert order_start(car, staged) == ("done", b"three")


def test_with_no_entry_of_its_own_it_takes_no_package_and_reports_that(car, backend, next_brake):
    backend.release((next_brake, "brake"))
    car.update()
    files = {
        f"{role}.json": car.metadata()[f"director/{role}.json"].decode()
        for role in (Role.TIMESTAMP, Role.SNAPSHOT, Role.TARGETS)
    }
    cockpit = Secondary(car.ecu("cockpit"))
    for order in ("evaluate", "stage"):
        answer = cockpit.call(order, [Bundle(files={DIRECTOR: files}).model_dump_json().encode()])
        assert Answer.model_validate_json(answer).rejection.code == "metadata-mismatch"
    car.update()
    assert "no image for it" in backend.last_reports()["cockpit"].rejection.detail
    assert car.boards["cockpit"].slots.files == {}


@pytest.mark.parametrize(
    ("edit", "code"),
    [
        ({"expires": "2030-01-01T00:00:00Z"}, "expired"),
        ({"x-pqota": {"vehicle": "another"}}, "wrong-vehicle"),
    ],
)
def test_a_partial_verifier_checks_expiry_and_vehicle(car, backend, next_brake, edit, code):
    backend.release((next_brake, "brake"))
    genuine = backend.files[backend.path(DIRECTOR, Role.TARGETS)]
    keys = backend.signers(DIRECTOR, Role.TARGETS)
    other = resigned(genuine, keys, lambda signed: signed.update(edit))
    assert update_with(car, "evaluate", replacing_targets(other)).rejection.code == code
    assert car.metadata("brake")["director/targets.json"] == genuine
