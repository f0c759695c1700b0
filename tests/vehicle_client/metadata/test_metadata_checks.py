"""Each test changes one thing on a vehicle that has just updated, and expects the exact code."""

import itertools
from datetime import timedelta

import pytest

from ota_core.uptane.layout import KeyRole, Role
from support.backend import DIRECTOR, IMAGE, resigned, with_signatures
from vehicle_client.primary.cycle import CycleResult

ROLES = [Role.TIMESTAMP, Role.SNAPSHOT, Role.TARGETS]
each_repository = pytest.mark.parametrize("repository", [DIRECTOR, IMAGE])
each_role = pytest.mark.parametrize("role", ROLES)


@pytest.fixture(autouse=True)
def pending_update(car, backend, next_brake):
    """So that the Primary has reason to look at the Image repository too."""
    backend.release((next_brake, "brake"))


def setting(**fields):
    return lambda signed: signed.update(fields)


def subject(repository, role):
    return f"{repository.title()} {role.title()}"


@each_repository
@each_role
@pytest.mark.parametrize("family", [0, 1], ids=["classical", "pq"])
def test_each_role_needs_both_of_its_own_keys(backend, car, refuses, repository, role, family):
    genuine = backend.signers
    key_id = list(genuine(repository, role))[family]
    forged = genuine(repository, role) | {key_id: backend.new_keys()[family]}
    backend.signers = lambda *asked: forged if asked == (repository, role) else genuine(*asked)
    stored = car.metadata()[f"{repository}/{role}.json"]
    backend.publish(repository)
    refuses("bad-signature", subject(repository, role))
    assert car.metadata()[f"{repository}/{role}.json"] == stored


@each_role
def test_one_repositorys_keys_do_not_sign_for_the_other(backend, refuses, role):
    backend.keys[KeyRole.of(IMAGE, role)] = backend.keys[KeyRole.of(DIRECTOR, role)]
    backend.publish(IMAGE)
    refuses("bad-signature", subject(IMAGE, role))


def test_a_stripped_pq_signature_is_missed(backend, refuses):
    path = backend.path(DIRECTOR, Role.TIMESTAMP)
    backend.files[path] = with_signatures(backend.files[path], lambda size: size < 100)
    refuses("pq-signature-missing")


@each_repository
@each_role
def test_expiry_is_checked_against_attested_time(backend, refuses, repository, role):
    backend.publish(repository, **{role: setting(expires=f"{backend.now:%Y-%m-%dT%H:%M:%SZ}")})
    refuses("expired", subject(repository, role))


@each_repository
def test_an_expired_root_stops_the_cycle(backend, refuses, repository):
    backend.now += timedelta(days=731)
    backend.publish_root(IMAGE if repository is DIRECTOR else DIRECTOR)
    backend.publish(DIRECTOR)
    backend.publish(IMAGE)
    refuses("expired", subject(repository, Role.ROOT))


@each_repository
def test_an_old_timestamp_is_a_rollback_however_old(backend, refuses, repository):
    backend.publish(repository, timestamp=setting(version=1, expires="2001-01-01T00:00:00Z"))
    refuses("metadata-rollback", subject(repository, Role.TIMESTAMP))


def test_a_new_timestamp_may_not_list_an_old_snapshot(backend, refuses):
    backend.publish(DIRECTOR, timestamp=lambda s: s["meta"]["snapshot.json"].update(version=1))
    refuses("metadata-rollback", "Snapshot version 1")


def test_a_new_snapshot_may_not_list_old_targets(backend, refuses):
    backend.publish(DIRECTOR, snapshot=lambda s: s["meta"]["targets.json"].update(version=1))
    refuses("metadata-rollback", "targets.json version 1")


def test_a_new_snapshot_may_not_drop_a_file(backend, refuses):
    backend.publish(DIRECTOR, snapshot=setting(meta={}))
    refuses("metadata-rollback", "no longer lists")


def test_a_second_timestamp_under_a_known_version_is_ignored(backend, car):
    backend.publish(DIRECTOR, timestamp=setting(version=2))
    assert car.update() == CycleResult()


@each_repository
@pytest.mark.parametrize("role", [Role.SNAPSHOT, Role.TARGETS])
def test_files_from_two_publications_do_not_mix(backend, refuses, repository, role):
    earlier = backend.files[backend.path(repository, role)]
    backend.publish(repository)
    backend.files[backend.path(repository, role)] = earlier
    refuses("metadata-mismatch", subject(repository, role))


@pytest.mark.parametrize("role", [Role.SNAPSHOT, Role.TARGETS])
def test_a_file_holds_the_version_that_it_is_listed_as(backend, refuses, role):
    backend.publish(DIRECTOR, **{role: setting(version=99)})
    refuses("metadata-mismatch", "version 99")


@each_role
@pytest.mark.parametrize("named", [{"vehicle": "another"}, {}])
def test_another_vehicles_metadata_is_refused_before_it_is_stored(
    backend, car, refuses, role, named
):
    stored = car.metadata()[f"director/{role}.json"]
    backend.publish(DIRECTOR, **{role: setting(**{"x-pqota": named})})
    refuses("wrong-vehicle", subject(DIRECTOR, role))
    assert car.metadata()[f"director/{role}.json"] == stored


@each_role
def test_endless_metadata_is_cut_off(backend, refuses, role):
    path = backend.path(DIRECTOR, role)
    genuine = backend.files[path]
    backend.files[path] = lambda: itertools.chain([genuine], [b" " * 65536] * 1000)
    refuses("too-large", subject(DIRECTOR, role))


def test_a_trickle_is_too_slow(backend, car, refuses):
    path = backend.path(DIRECTOR, Role.TIMESTAMP)
    genuine = backend.files[path]

    def trickle():
        for byte in genuine:
            car.seconds += 1
            yield bytes([byte])

    backend.files[path] = trickle
    refuses("too-slow")


def test_one_role_cannot_pass_for_another(backend, refuses):
    snapshot = backend.files[backend.path(DIRECTOR, Role.SNAPSHOT)]
    keys = backend.signers(DIRECTOR, Role.TIMESTAMP)
    backend.files[backend.path(DIRECTOR, Role.TIMESTAMP)] = resigned(snapshot, keys, setting())
    refuses("malformed")


def test_the_director_may_not_delegate(backend, refuses):
    backend.publish(DIRECTOR, targets=setting(delegations={"keys": {}, "roles": []}))
    refuses("malformed", "delegate")


def test_the_director_may_not_give_an_ecu_two_images(backend, refuses):
    other = backend.listed[IMAGE]["brake-2"].for_ecus({"brake": "brake"})
    backend.listed[DIRECTOR]["brake-2"] = other
    backend.publish(DIRECTOR)
    refuses("malformed", "two images")


def test_the_director_may_not_name_an_ecu_of_another_vehicle(backend, next_brake, refuses):
    backend.direct(next_brake, "stranger")
    backend.publish(DIRECTOR)
    refuses("wrong-vehicle", "stranger")


def test_the_director_alone_cannot_add_an_image(backend, refuses):
    backend.direct(backend.add_package("unlisted", b"evil", "brake", 9), "brake")
    backend.publish(DIRECTOR)
    refuses("repositories-disagree", "only the Director")


@pytest.mark.parametrize(
    "edit",
    [
        lambda entry: entry.update(length=entry["length"] + 1),
        lambda entry: entry["hashes"].update(sha256="0" * 64),
        lambda entry: entry["custom"].update(releaseCounter=9),
        lambda entry: entry["custom"]["hardwareIds"].append("gateway"),
    ],
    ids=["length", "hash", "release", "hardware"],
)
def test_the_repositories_must_agree(backend, refuses, edit):
    backend.publish(DIRECTOR, targets=lambda signed: edit(signed["targets"]["brake-3"]))
    refuses("repositories-disagree")
