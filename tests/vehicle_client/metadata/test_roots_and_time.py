from datetime import timedelta

import pytest

from ota_core.crypto.algorithms import Suite
from ota_core.uptane.layout import KeyRole, Repository, Role
from support.backend import DIRECTOR, IMAGE, resigned
from support.car import Car
from vehicle_client.ecu.provisioning import provision
from vehicle_client.primary.cycle import CycleResult


def root_versions(car):
    return {
        (name, repository): root_chain.held_version()
        for name in car.boards
        for repository, root_chain in car.ecu(name).root_chains.items()
    }


def test_every_ecu_follows_a_rotation_of_every_key(car, backend):
    for role in KeyRole:
        backend.rotate(role, "ed25519+falcon-512")
    backend.release((backend.add_package("brake-3", b"three", "brake", 3), "brake"))
    assert list(car.update().installed) == ["brake"]
    assert set(root_versions(car).values()) == {6}


@pytest.mark.parametrize("repository", Repository)
def test_a_root_needs_the_old_keys(car, backend, refuses, repository):
    backend.keys[KeyRole.of(repository, Role.ROOT)] = backend.new_keys()
    backend.publish_root(repository)
    refuses("untrusted-root", "version 1")
    assert set(root_versions(car).values()) == {1}


def test_a_root_needs_its_own_keys(backend, refuses):
    old_keys = backend.signers(IMAGE, Role.ROOT)
    backend.rotate(KeyRole.IMAGE_ROOT)
    path = backend.path(IMAGE, Role.ROOT)
    backend.files[path] = resigned(backend.files[path], old_keys, lambda _: None)
    refuses("untrusted-root", "version 2")


@pytest.mark.parametrize(("served", "code"), [(1, "metadata-rollback"), (3, "untrusted-root")])
def test_a_root_is_exactly_the_next_version(backend, refuses, served, code):
    backend.publish_root(DIRECTOR)
    backend.publish_root(DIRECTOR)
    genuine = backend.files[backend.path(DIRECTOR, Role.ROOT, served)]
    backend.files[backend.path(DIRECTOR, Role.ROOT, 2)] = genuine
    refuses(code, "served as version 2")


def test_a_replaced_key_no_longer_signs(backend, refuses):
    backend.rotate(KeyRole.DIRECTOR_TIMESTAMP)
    refuses("bad-signature", "Director Timestamp")


def test_new_keys_undo_a_fast_forward(car, backend, next_brake, refuses):
    honest_version, backend.versions[DIRECTOR] = backend.versions[DIRECTOR], 2**40
    backend.release((next_brake, "brake"))
    car.update()
    backend.versions[DIRECTOR] = honest_version
    backend.release((backend.add_package("brake-4", b"four", "brake", 4), "brake"))
    refuses("metadata-rollback")
    for role in (Role.TIMESTAMP, Role.SNAPSHOT, Role.TARGETS):
        backend.rotate(KeyRole.of(DIRECTOR, role))
    backend.publish(DIRECTOR)
    car.update()
    assert car.runs("brake") == b"four"


def new_epoch(backend, repository):
    backend.epochs[repository] += 1
    backend.publish_root(repository)


def test_only_a_new_epoch_in_the_image_root_resets_the_floor(car, backend, next_brake, refuses):
    backend.release((backend.add_package("stolen", b"evil", "brake", 2**53 - 1), "brake"))
    car.update()
    backend.release((next_brake, "brake"))
    backend.rotate(KeyRole.IMAGE_ROOT)
    new_epoch(backend, DIRECTOR)
    refuses("release-rollback")
    new_epoch(backend, IMAGE)
    car.update()
    assert car.runs("brake") == b"three"
    backend.publish_root(IMAGE)
    backend.release((backend.listed[IMAGE]["brake-2"], "brake"))
    refuses("release-rollback")


def test_a_new_epoch_ends_a_trial_that_would_raise_the_floor_again(car, backend, next_brake):
    car.boards["brake"].needs_reboot = True
    backend.release((backend.add_package("stolen", b"evil", "brake", 2**53 - 1), "brake"))
    car.update()
    backend.release((next_brake, "brake"))
    new_epoch(backend, IMAGE)
    for _ in range(3):
        car.update()
        car.reboot("brake")
    assert (car.runs("brake"), car.ecu("brake").slots.floor) == (b"three", 3)


def test_an_ecu_built_in_a_later_epoch_keeps_its_factory_floor(backend, next_brake):
    new_epoch(backend, IMAGE)
    car = Car(backend)
    hardware, metadata = car.boards["brake"].hardware, backend.latest_metadata()
    provision(hardware, metadata, backend.now, Suite.parse("ed25519"), next_brake.image)
    assert (car.update(), car.ecu("brake").slots.floor) == (CycleResult(), 3)


def test_time_needs_the_time_key(backend, refuses):
    backend.keys[KeyRole.DIRECTOR_TIME] = backend.keys[KeyRole.DIRECTOR_TIMESTAMP]
    refuses("untrusted-time")


def test_an_attestation_cannot_be_replayed(car, backend, refuses):
    genuine, seen = backend.attest, []
    backend.attest = lambda nonces: seen.append(genuine(nonces)) or seen[0]
    assert car.update() == CycleResult()
    refuses("untrusted-time", "nonce")


def test_a_secondary_needs_its_own_nonce(backend, refuses):
    genuine = backend.attest
    backend.attest = lambda nonces: genuine(nonces[:-1])
    refuses("untrusted-time", "cockpit")


def test_time_falls_only_once_root_replaces_the_time_key(car, backend, refuses):
    backend.now -= timedelta(seconds=1)
    refuses("untrusted-time", "before")
    backend.rotate(KeyRole.DIRECTOR_TIME)
    assert car.update() == CycleResult()
    assert {report.time for report in backend.last_reports().values()} == {backend.now}


@pytest.mark.parametrize("repository", Repository)
def test_an_endless_root_is_cut_off(backend, refuses, repository):
    backend.files[backend.path(repository, Role.ROOT, 2)] = lambda: [b" " * 65536] * 1000
    refuses("too-large", "Root")
