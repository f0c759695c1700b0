"""Checks that another would cover for in a whole cycle, each put to one ECU alone."""

from datetime import timedelta

import pytest

from ota_core.package.encryption import DecryptionKey, Kem, new_content_key
from ota_core.uptane.layout import KeyRole, Repository, Role
from ota_core.uptane.targets import Ciphertext
from support.backend import DIRECTOR, IMAGE
from support.car import Car
from support.checks import rejected
from vehicle_client.link.protocol import Answer
from vehicle_client.link.secondary import Secondary
from vehicle_client.primary.ucm.dependencies import check_dependencies


@pytest.fixture
def car(backend):
    """As it leaves the factory."""
    return Car(backend)


@pytest.fixture
def source(backend):
    def fetch(repository, name, _limit):
        return backend.files.get(backend.path(repository, name.role, name.version))

    return fetch


@pytest.fixture
def brake(car, backend, source, next_brake):
    """A partial verifier that would take `brake-3`."""
    backend.release((next_brake, "brake"))
    ecu = car.ecu("brake")
    assert ecu.evaluate(source).obstacle is None
    return ecu


def direct(backend, target):
    backend.listed[DIRECTOR] = {target.image.name: target}
    backend.publish(DIRECTOR)


@pytest.mark.parametrize("repository", Repository)
def test_a_partial_verifier_needs_both_roots_to_be_current(backend, brake, source, repository):
    backend.now += timedelta(days=731)
    backend.publish_root(IMAGE if repository is DIRECTOR else DIRECTOR)
    backend.publish(DIRECTOR)
    brake.follow_roots(source)
    brake.accept_time(backend.attest([brake.new_nonce()]))
    with rejected("expired", f"{repository.title()} Root"):
        brake.evaluate(source)


@pytest.mark.parametrize("change", [{"hardware_ids": ["door"]}, {"ecus": {"brake": "door"}}])
def test_each_hardware_id_in_an_entry_must_be_its_own(backend, brake, source, change):
    direct(backend, backend.listed[DIRECTOR]["brake-3"].model_copy(update=change))
    with rejected("wrong-hardware", "door"):
        brake.evaluate(source)


@pytest.mark.parametrize("has_a_key", [False, True])
def test_a_package_that_it_could_not_decrypt_is_refused_beforehand(
    backend, brake, source, has_a_key
):
    target = backend.listed[DIRECTOR]["brake-3"]
    other = DecryptionKey.generate(Kem.HYBRID).public()
    keys = {"brake": other.wrap(new_content_key(), "brake", target.sha256)}
    ciphertext = Ciphertext(length=1, sha256="0" * 64, keys=keys)
    direct(backend, target.model_copy(update={"ciphertext": ciphertext}))
    if has_a_key:
        brake.report()
    with rejected("decryption-failed", "not wrapped for this" if has_a_key else "no key"):
        brake.evaluate(source)


def test_no_more_than_the_listed_image_reaches_the_slot(car, backend, brake, source, next_brake):
    shorter = next_brake.image.model_copy(update={"length": 4})
    direct(backend, backend.listed[DIRECTOR]["brake-3"].model_copy(update={"image": shorter}))
    brake.evaluate(source)
    with rejected("metadata-mismatch", "another image"):
        brake.stage([backend.files[backend.routes.target(next_brake.file_name)]])
    assert len(car.boards["brake"].slots.files["b"]) <= 4


def test_new_metadata_ends_neither_a_staging_that_it_lists_nor_a_trial(
    backend, brake, source, next_brake
):
    brake.stage([backend.files[backend.routes.target(next_brake.file_name)]])
    brake.refresh_director(source)
    assert brake.slots.activate(next_brake.image) == "done"
    backend.listed[DIRECTOR] = {}
    backend.publish(DIRECTOR)
    assert (brake.refresh_director(source), brake.slots.is_on_trial) == ([], True)


def test_an_attestation_counts_once_and_must_fit_in_memory(car, backend):
    ecu = car.ecu("brake")
    ecu.accept_time(attestation := backend.attest([ecu.new_nonce()]))
    with rejected("untrusted-time", "did not ask"):
        ecu.accept_time(attestation)
    car.metadata_limit = 1000
    ecu = car.ecu("brake")
    with rejected("too-large", "1,000 bytes"):
        ecu.accept_time(backend.attest([ecu.new_nonce()]))


def test_a_secondary_reads_at_most_16_mib_of_metadata(car):
    secondary = Secondary(car.ecu("brake"))

    def answer(length):
        return Answer.model_validate_json(secondary.call("offer", [b"{}".ljust(length)]))

    assert "has no targets.json" in answer(16 * 1024**2).failure
    assert answer(16 * 1024**2 + 1).rejection.code == "too-large"


def test_another_chain_from_retired_root_keys_is_neither_believed_nor_stored(car, backend, source):
    retired = backend.keys[KeyRole.IMAGE_ROOT]
    backend.rotate(KeyRole.IMAGE_ROOT)
    car.ecu("brake").follow_roots(source)
    backend.keys[KeyRole.IMAGE_ROOT], backend.root_versions[IMAGE] = retired, 1
    backend.rotate(KeyRole.IMAGE_ROOT)
    records = car.boards["brake"].storage.records
    records["image/2.root.json"] = backend.files[backend.path(IMAGE, Role.ROOT)]
    with rejected("untrusted-root", "not the ones that this ECU accepted"):
        car.ecu("brake").package_quorums()
    del records["image/2.root.json"]
    with rejected("untrusted-root"):
        car.ecu("brake").follow_roots(source)
    assert "image/2.root.json" not in records


def test_a_wiped_store_is_restored_only_as_far_as_the_ecu_had_come(car, backend, source):
    backend.publish_root(IMAGE)
    records = car.boards["brake"].storage.records
    genuine = records.pop("image/1.root.json")
    with rejected("untrusted-root", "fuses"):
        car.ecu("brake").follow_roots(source)
    assert (records["image/1.root.json"], "image/2.root.json" in records) == (genuine, False)


def test_a_primary_with_no_image_metadata_fetches_it_with_nothing_to_install(car):
    genuine = car.boards["gateway"].storage.records.pop("image/targets.json")
    car.update()
    assert car.metadata()["image/targets.json"] == genuine


def test_a_rule_binds_for_as_long_as_its_image_runs(backend, next_brake):
    free, later = (backend.add_package(f"cockpit-{n}", b"%d" % n, "cockpit", n) for n in (1, 2))
    picky = free.model_copy(update={"conflicts": ["brake-3"], "requires": {"brake": 1}})

    def check(targets, cockpit):
        installed, hardware = {"brake": None, "cockpit": cockpit}, {"brake": "brake"}
        check_dependencies(targets, installed, hardware, {"cockpit": picky})

    check({"brake": next_brake, "cockpit": later}, picky.image)
    check({"brake": next_brake}, later.image)
    with rejected("metadata-mismatch", "conflicts with brake-3"):
        check({"brake": next_brake}, picky.image)
    with rejected("metadata-mismatch", "needs release 1"):
        check({"cockpit": picky}, None)
