import hashlib
import itertools
from types import SimpleNamespace
from unittest.mock import patch

import pytest

from ota_core import Rejected
from ota_core.crypto.algorithms import Family
from support.checks import flip


def test_an_altered_download_never_reaches_the_secondary(backend, car, next_brake, refuses):
    backend.release((next_brake, "brake"))
    path = backend.routes.target(next_brake.file_name)
    backend.files[path] = flip(backend.files[path], -1)
    refuses("hash-mismatch")
    assert set(car.boards["brake"].slots.files) == {"b"}


@pytest.mark.parametrize("change", [-1, 1])
def test_a_swapped_package_gets_one_code_whatever_its_length(backend, next_brake, refuses, change):
    backend.release((next_brake, "brake"))
    backend.files[backend.routes.target(next_brake.file_name)] = bytes(next_brake.length + change)
    refuses("hash-mismatch")


def test_no_more_is_read_than_the_metadata_lists(backend, next_brake, refuses):
    backend.release((next_brake, "brake"))
    path = backend.routes.target(next_brake.file_name)
    genuine, surplus = backend.files[path], iter([b"more"] * 1000)
    backend.files[path] = lambda: itertools.chain([genuine], surplus)
    refuses("too-large")
    assert len(list(surplus)) == 999


def test_every_listed_hash_is_checked(backend, next_brake, refuses):
    hashes = {"sha512": hashlib.sha512(b"something else").hexdigest()}
    backend.release((next_brake.model_copy(update={"other_hashes": hashes}), "brake"))
    refuses("hash-mismatch")


@pytest.mark.parametrize("ecu", ["gateway", "brake", "cockpit"])
def test_both_repositories_together_cannot_replace_the_package_keys(backend, refuses, ecu):
    backend.release((backend.add_package("evil", b"evil", ecu, 9, keys=backend.new_keys()), ecu))
    refuses("bad-signature", "package evil")


def test_a_package_needs_its_pq_signature(backend, refuses):
    keys = [key for key in backend.keys["image/package"] if key.algorithm.family is not Family.PQ]
    backend.release((backend.add_package("brake-3", b"three", "brake", 3, keys=keys), "brake"))
    refuses("pq-signature-missing")


def test_an_older_release_is_refused_before_it_is_downloaded(backend, refuses):
    old = backend.add_package("brake-1", b"one", "brake", 1)
    backend.release((old, "brake"))
    refuses("release-rollback")
    assert backend.routes.target(old.file_name) not in backend.requests


def test_the_counter_orders_releases_and_the_label_does_not(backend, car):
    backend.release((backend.add_package("brake-3", b"three", "brake", 3, label="0.1"), "brake"))
    car.update()
    assert car.runs("brake") == b"three"


def test_an_image_for_other_hardware_is_refused(backend, refuses):
    backend.release((backend.add_package("cockpit-9", b"nine", "cockpit", 9), "brake"))
    refuses("wrong-hardware")


@pytest.mark.parametrize(
    ("hardware", "release", "code"),
    [
        ("cockpit", 3, "wrong-hardware"),
        ("brake", 1, "release-rollback"),
        ("brake", 4, "metadata-mismatch"),
    ],
)
def test_the_signed_header_outranks_metadata_that_lies(backend, refuses, hardware, release, code):
    genuine = backend.add_package("brake-3", b"three", hardware, release)
    claimed = {"hardware_ids": ["brake"], "image": genuine.image.model_copy(update={"release": 3})}
    backend.release((genuine.model_copy(update=claimed), "brake"))
    refuses(code, "package brake-3")


def test_a_package_that_failed_its_checks_is_not_written_again(backend, car, refuses):
    backend.release(
        (backend.add_package("evil", b"evil", "brake", 9, keys=backend.new_keys()), "brake")
    )
    slots = car.boards["brake"].slots.files
    refuses("bad-signature")
    assert slots.pop("a") == b"evil"
    refuses("bad-signature")
    assert "a" not in slots

    backend.release((backend.add_package("brake-3", b"three", "brake", 3), "brake"))
    car.update()
    assert car.runs("brake") == b"three"


@pytest.mark.parametrize("position", [0, 200, -1])
def test_other_bytes_from_the_primary_do_not_discredit_a_package(
    backend, car, next_brake, position
):
    def corrupting(link):
        def call(operation, body):
            data = b"".join(body)
            return link.call(operation, [flip(data, position) if operation == "stage" else data])

        return SimpleNamespace(call=call)

    backend.release((next_brake, "brake"))
    assert car.update(corrupting).rejection
    car.update()
    assert car.runs("brake") == b"three"


def test_a_package_that_was_refused_by_a_glitch_is_taken_later(backend, car, next_brake, refuses):
    backend.release((next_brake, "brake"))
    with patch("ota_core.package.verification.require_quorums") as check:
        check.side_effect = Rejected("bad-signature", "a glitch")
        refuses("bad-signature")
    assert "send it again" in car.update().failure
    car.update()
    assert car.runs("brake") == b"three"
