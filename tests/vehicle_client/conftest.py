import pytest

from support.backend import Backend
from support.car import Car


@pytest.fixture
def backend():
    return Backend()


@pytest.fixture
def car(backend):
    """It has installed `brake-2` over the air, so every check has been seen to pass once."""
    car = Car(backend)
    backend.release((backend.add_package("brake-2", b"two", "brake", 2), "brake"))
    result = car.update()
    assert (result.rejection, result.failure, car.runs("brake")) == (None, None, b"two")
    return car


@pytest.fixture
def next_brake(backend):
    return backend.add_package("brake-3", b"three", "brake", 3)


@pytest.fixture
def refuses(car):
    """Run a cycle that must end in this rejection, change no image, and tell the Director."""

    def check(code, detail=""):
        before = {name: car.runs(name) for name in car.boards}
        car.backend.manifests.clear()
        result = car.update()
        assert result.rejection, result
        assert (result.rejection.code, detail in result.rejection.detail) == (code, True), result
        assert {name: car.runs(name) for name in car.boards} == before
        assert car.backend.reported_rejections() == [code]

    return check
