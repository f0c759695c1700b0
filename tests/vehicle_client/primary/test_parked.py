"""Nine months out of touch, through expiry and two Root rotations."""

from datetime import timedelta

from ota_core.crypto.algorithms import Suite
from ota_core.uptane.layout import KeyRole
from support.backend import DIRECTOR, IMAGE
from support.car import Board
from vehicle_client.ecu.provisioning import provision


def nine_months(backend, meanwhile=lambda: None):
    for month in range(9):
        backend.now += timedelta(days=30)
        if month in (2, 6):
            for role in KeyRole:
                backend.rotate(role)
        backend.publish(DIRECTOR)
        backend.publish(IMAGE)
        meanwhile()


def installs_everywhere(car, backend):
    backend.release(*((backend.add_package(f"{n}-9", b"nine", n, 9), n) for n in car.boards))
    result = car.update()
    assert (result.rejection, set(result.installed)) == (None, set(car.boards))


def test_a_parked_vehicle_catches_up_in_one_cycle(car, backend):
    nine_months(backend)
    installs_everywhere(car, backend)


def test_secondaries_that_were_away_alone_catch_up_from_the_primary(car, backend):
    car.boards["brake"].silent = car.boards["cockpit"].silent = True
    nine_months(backend, car.update)
    car.boards["brake"].silent = car.boards["cockpit"].silent = False
    backend.requests.clear()
    installs_everywhere(car, backend)
    assert not [path for path in backend.requests if path.endswith("/2.root.json")]


def test_a_secondary_older_than_its_primary_gets_the_roots_between(car, backend):
    nine_months(backend)
    car.boards["gateway"] = board = Board()
    provision(board.hardware, backend.latest_metadata(), backend.now, Suite.parse("ed25519"))
    installs_everywhere(car, backend)


def test_only_the_last_root_of_a_chain_must_be_current(car, backend):
    for _ in range(2):
        backend.now += timedelta(days=800)
        backend.publish_root(DIRECTOR)
        backend.publish_root(IMAGE)
    installs_everywhere(car, backend)
