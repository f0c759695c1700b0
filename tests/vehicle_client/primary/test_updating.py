import copy
import subprocess
import sys
from datetime import timedelta

import pytest

from ota_core import _native
from ota_core.crypto import verifier
from ota_core.crypto.algorithms import ALGORITHMS, Family
from ota_core.keys.pairs import PublicKey
from ota_core.package.layout import read_unverified
from ota_core.uptane.envelope import Envelope
from ota_core.uptane.layout import KeyRole, Repository, Role
from support.backend import DIRECTOR, IMAGE, Backend
from support.car import Car
from vehicle_client.primary.cycle import CycleResult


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
    assert car.boards["brake"].slots.files == {"b": b"two", "a": b"three"}


def test_an_idle_poll_fetches_no_more_than_it_must(car, backend):
    backend.requests.clear()
    assert car.update() == CycleResult()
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
    assert car.update() == CycleResult()


def test_one_bad_package_holds_back_the_whole_release(car, backend, next_brake, refuses):
    forged = backend.add_package("cockpit-1", b"evil", "cockpit", 1, keys=backend.new_keys())
    backend.release((next_brake, "brake"), (forged, "cockpit"))
    refuses("bad-signature", "cockpit")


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
    """The extension is made to refuse each signed thing in turn, and the agent must notice."""
    backend = Backend(suite)
    car = Car(backend)
    backend.rotate(KeyRole.IMAGE_PACKAGE)
    backend.publish_root(DIRECTOR)
    target = backend.add_package("cockpit-1", b"one", "cockpit", 1)
    backend.release((target, "cockpit"))
    package = backend.files[backend.routes.target(target.file_name)]
    roles = (Role.ROOT, Role.TIMESTAMP, Role.SNAPSHOT, Role.TARGETS)
    documents = [backend.files[backend.path(name, role)] for name in Repository for role in roles]
    signatures = [next(iter(Envelope.parse(data).signatures.values())) for data in documents]
    signatures.append(read_unverified([package])[0].signatures[Family.PQ])
    refused = []

    class Refusing:
        def __init__(self, algorithm, raw, genuine=_native.PublicKey):
            self.key = genuine(algorithm, raw)

        def begin(self, signature):
            return self.key.begin(b"?" if signature in refused else signature)

    def attest(nonces, genuine=backend.attest):
        attestation = genuine(nonces)
        if refused == ["time"]:
            refused.extend(Envelope.parse(attestation).signatures.values())
        return attestation

    def fresh_copy():
        return copy.deepcopy(car, {id(backend): backend})

    backend.attest = attest
    monkeypatch.setattr(_native, "PublicKey", Refusing)
    monkeypatch.setattr(PublicKey, "verifier", lambda key: verifier(key.algorithm.name, key.raw))
    for signature in [*signatures, "time"]:
        refused[:] = [signature]
        assert "signature is not valid" in fresh_copy().update().rejection.detail
    refused.clear()
    assert list(car.update().installed) == ["cockpit"]


def test_the_agent_loads_no_server_sql_or_liboqs_code():
    script = (
        "import sys\nfrom vehicle_client.cli import commands, usage\n"
        "from ota_core.crypto import verifier\n"
        "verifier('dilithium2', bytes(1312))\n"
        "print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-P", "-c", script], text=True).split()
    assert "ota_core._native" in loaded
    assert not {"oqs", "fastapi", "sqlalchemy", "vehicle_client.simulation"} & set(loaded)
