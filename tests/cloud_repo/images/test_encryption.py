"""Encrypted releases, from the signer to the real agent."""

from contextlib import contextmanager
from dataclasses import replace

import pytest

from oem_signer.api import Rotation
from ota_core.package.encryption import DecryptionKey, Kem, decrypted
from ota_core.uptane.layout import MetadataName, Repository, Role
from ota_service.messages.errors import NotFound
from support.checks import rejected
from support.cloud import PROGRAM
from support.enrolled import enrolled_car

SECRET = b"the secret firmware " * 5000


class Wiretap:
    def __init__(self, transport, alter=lambda path, data: data):
        self.transport, self.alter, self.seen = transport, alter, b""

    @contextmanager
    def request(self, path, body=None, offset=0):
        with self.transport.request(path, body, offset) as response:
            data = self.alter(path, b"".join(response.chunks))
            self.seen += data
            yield replace(response, chunks=iter([data]))


@pytest.fixture
def car(cloud):
    with enrolled_car(cloud) as car:
        car.target = cloud.add_image("brake-2", SECRET, release=2, encrypted=True)
        cloud.assign("brake-2")
        yield car


def directed(car):
    folder = car.ecu("gateway").root_chains[Repository.DIRECTOR].folder
    return car.ecu("gateway").refresh_director(
        lambda _, name, __: folder.read(replace(name, version=None))
    )


@pytest.mark.parametrize("kem", [None, *Kem])
def test_only_the_ecu_sees_the_image(cloud, car, kem):
    car.kem, car.transport = kem, Wiretap(car.transport)
    assert (car.update().rejection, car.runs("brake")) == (None, SECRET)
    assert len(SECRET) < len(car.transport.seen)
    assert SECRET[:20] not in car.transport.seen
    assert cloud.service.images.recipients(PROGRAM).images == {"brake-2": {kem or Kem.HYBRID: 1}}
    with pytest.raises(NotFound):
        cloud.service.images.package(PROGRAM, car.target.file_name, None)
    (entry,) = directed(car)
    with rejected("decryption-failed"):
        car.ecu("gateway").decrypt([], entry)


@pytest.mark.slow
def test_uploading_the_package_again_remakes_a_lost_ciphertext(cloud, car):
    package, ciphertext = (p for p in cloud.link.holdings(PROGRAM).packages if p.image == "brake-2")
    cloud.blobs.remove(f"{PROGRAM}/{ciphertext.sha256}")
    content = b"".join(cloud.link.stored_package(PROGRAM, package.sha256))
    cloud.link.store_package(PROGRAM, package.sha256, [content])
    assert (car.update().rejection, car.runs("brake")) == (None, SECRET)


def test_the_key_is_announced_until_confirmed_and_wrapped_once(car):
    assert b'"public"' in car.ecu("brake").report()
    car.update()
    targets = f"director/{MetadataName(Role.TARGETS)}"
    before = car.metadata()[targets]
    car.update()
    assert car.metadata()[targets] == before
    assert b'"public"' not in car.ecu("brake").report()


def test_an_altered_ciphertext_stops_at_the_primary(car):
    car.transport = Wiretap(
        car.transport, lambda path, data: data[::-1] if "/targets/" in path else data
    )
    assert (car.update().rejection.code, car.boards["brake"].slots.files) == ("hash-mismatch", {})


def test_it_stays_encrypted_when_signed_again_and_follows_a_new_key(cloud, car):
    car.kem, car.boards["brake"].objecting = Kem.X25519, "moving"
    car.update()
    cloud.signer.roots.rotate(PROGRAM, Rotation(roles=["image/package"]))
    car.kem, car.boards["brake"].objecting = None, None
    assert (car.update().rejection, car.runs("brake")) == (None, SECRET)
    assert directed(car)[0].ciphertext.keys["brake"].kem is Kem.HYBRID
    assert list(cloud.service.images.recipients(PROGRAM).images["brake-2"]) == [
        Kem.X25519,
        Kem.HYBRID,
    ]


@pytest.mark.parametrize("kem", Kem)
def test_a_wrapped_key_opens_for_one_ecu_key_and_package_alone(kem):
    key = DecryptionKey.generate(kem)
    wrapped = key.public().wrap(b"k" * 32, "brake", "a")
    assert key.unwrap(wrapped, "brake", "a") == b"k" * 32
    for opener, ecu, package in (
        (key, "door", "a"),
        (key, "brake", "b"),
        (DecryptionKey.generate(kem), "brake", "a"),
    ):
        with rejected("decryption-failed"):
            opener.unwrap(wrapped, ecu, package)
    with rejected("decryption-failed"):
        list(decrypted([b"junk" * 100], b"k" * 32, "a"))
