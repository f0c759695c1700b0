import subprocess
import sys
from datetime import timedelta

import pytest

from ota_core import Rejected, _native
from ota_core.algorithms import ALGORITHMS, Family
from ota_core.crypto import _native_provider
from ota_core.uptane.layout import KeyRole, Role
from support.backend import DIRECTOR, IMAGE, Backend
from support.car import Car


def test_the_primary_and_both_kinds_of_secondary_install_and_report(backend):
    car = Car(backend)
    names = ["gateway", "brake", "cockpit"]
    backend.release(*((backend.add_package(f"{n}-1", n.encode(), n, 1), n) for n in names))
    result = car.update()
    assert set(result.installed) == set(names)
    assert [car.runs(name) for name in names] == [name.encode() for name in names]
    reported = {name: report.installed.name for name, report in backend.last_reports().items()}
    assert reported == {name: f"{name}-1" for name in names}


def test_an_update_goes_into_the_spare_slot(car, backend, next_brake):
    backend.release((next_brake, "brake"))
    car.update()
    assert car.boards["brake"].images.files == {"slot-b": b"two", "slot-a": b"three"}


def test_an_idle_poll_fetches_no_more_than_it_must(car, backend):
    backend.requests.clear()
    assert not car.update().has_news
    assert backend.requests == [
        backend.path(DIRECTOR, Role.ROOT, 2),
        backend.path(IMAGE, Role.ROOT, 2),
        backend.routes.time,
        backend.routes.manifest,
        backend.path(DIRECTOR, Role.TIMESTAMP),
    ]


def test_a_re_signed_package_is_not_installed_again(car, backend):
    backend.rotate(KeyRole.IMAGE_PACKAGE)
    backend.release((backend.add_package("brake-2", b"two", "brake", 2), "brake"))
    assert not car.update().has_news


def test_one_bad_package_holds_back_the_whole_release(car, backend, next_brake, refuses):
    forged = backend.add_package("cockpit-1", b"evil", "cockpit", 1, keys=backend.new_keys())
    backend.release((next_brake, "brake"), (forged, "cockpit"))
    refuses("bad-signature", "cockpit")


def test_an_unhealthy_image_takes_its_release_back_and_is_not_tried_again(car, backend, next_brake):
    cockpit = backend.add_package("cockpit-1", b"bad", "cockpit", 1)
    backend.release((next_brake, "brake"), (cockpit, "cockpit"))
    car.boards["cockpit"].healthy = False
    assert car.update().unhealthy == ["cockpit"]
    assert (car.runs("brake"), car.runs("cockpit")) == (b"two", None)
    assert car.ecu("brake").slots.floor == 2
    backend.requests.clear()
    car.update()
    assert not [path for path in backend.requests if "/image/targets/" in path]


def test_a_server_that_fails_is_no_verdict_and_the_next_cycle_finishes(car, backend, next_brake):
    backend.release((next_brake, "brake"))
    path = backend.routes.target(next_brake.file_name)
    package = backend.files.pop(path)
    result = car.update()
    assert (result.rejection, "404" in result.failure) == (None, True)
    backend.files[path] = package
    car.update()
    assert car.runs("brake") == b"three"


def test_a_rejection_is_reported_once_and_does_not_stick(car, backend, next_brake, refuses):
    backend.now += timedelta(days=4)
    refuses("expired")
    backend.release((next_brake, "brake"))
    assert list(car.update().installed) == ["brake"]
    assert not any(report.rejection for report in backend.last_reports().values())


def test_a_classical_only_vehicle_lives_through_the_hybrid_stage_and_no_further():
    backend = Backend("ecdsa-p256+falcon-512")
    car = Car(backend, [entry for entry in ALGORITHMS if entry.family is Family.CLASSICAL])
    backend.release((backend.add_package("brake-1", b"one", "brake", 1), "brake"))
    assert list(car.update().installed) == ["brake"]
    backend.rotate(KeyRole.DIRECTOR_ROOT, "falcon-512")
    assert car.update().rejection.code == "unsupported-algorithm"


@pytest.mark.parametrize("suite", ["ml-dsa-44", "falcon-512", "dilithium2"])
def test_every_pq_check_goes_through_the_c_extension(suite, monkeypatch):
    """With the extension made to refuse one call at a time, no update may ever get through."""
    backend = Backend(suite)
    backend.release((backend.add_package("cockpit-1", b"one", "cockpit", 1), "cockpit"))
    genuine = _native_provider._NativeVerification.finish
    calls, failing = 0, None

    def finish(verification):
        nonlocal calls
        assert isinstance(verification._stream, _native.Stream)
        calls += 1
        if calls == failing:
            verification.update(b"altered")
        genuine(verification)

    def installs():
        nonlocal calls
        calls = -(10**6)
        car = Car(backend)
        calls = 0
        try:
            car.update()
        except Rejected:
            return False
        return car.runs("cockpit") == b"one"

    monkeypatch.setattr(_native_provider._NativeVerification, "finish", finish)
    assert installs()
    # Two Roots and the time on three ECUs, six documents on two of them, and the package.
    assert calls >= 3 * 3 + 2 * 6 + 1
    for failing in range(1, calls + 1):
        assert not installs(), f"check {failing} made no difference"


def test_the_agent_loads_no_server_sql_or_liboqs_code():
    script = (
        "import sys\nfrom vehicle_client import http_transport, primary, secondary\n"
        "from ota_core.crypto import verifier\n"
        "verifier('dilithium2', bytes(1312))\n"
        "print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-P", "-c", script], text=True).split()
    assert "ota_core._native" in loaded
    assert not {"oqs", "fastapi", "sqlalchemy", "vehicle_client.simulation"} & set(loaded)
