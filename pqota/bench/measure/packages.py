"""A whole package against the bare hash of its image."""

import hashlib
from collections.abc import Callable

from cryptography.hazmat.primitives import hashes

from ota_core.algorithms import Algorithm
from ota_core.keygen import generate_key
from ota_core.package.layout import DigestMode
from ota_core.package.verification import verify_package
from ota_core.quorum import all_of
from pqota.bench import cases
from pqota.bench.cases import Section
from pqota.bench.measure.samples import Samples
from pqota.bench.measure.signed import Check, Image, Package, sign
from pqota.bench.results import Key

_Entrants = dict[Key, Callable[[Package], object]]


def prepare(samples: Samples) -> Callable[[int], None]:
    image = Image(cases.IMAGE_BYTES["L"])
    fields = [_field(algorithm, mode, image) for algorithm, mode in cases.PACKAGES]

    def repeat(_index: int) -> None:
        for entrants, package in fields:
            samples.race(entrants, [package])

    return repeat


def _field(algorithm: Algorithm, mode: DigestMode, image: Image) -> tuple[_Entrants, Package]:
    key = generate_key(algorithm)
    prepared, quorums = key.public.verifier(), all_of([key.public])

    def check(package: Package) -> None:
        started = Check(prepared, package)
        started.hash_image()
        started.finish()

    calls: dict[str, Callable[[Package], object]] = {
        "check": check,
        "agent": lambda package: verify_package(package.chunks, quorums),
    }
    if mode is DigestMode.NONE:
        # Python and `cryptography` each have an OpenSSL, and the faster one sets the mark.
        calls["hash"] = lambda package: _shake_in_hashlib(package.image)
        calls["other-hash"] = lambda package: _shake_in_cryptography(package.image)
    else:
        calls["hash"] = lambda package: _sha2(package.image, mode)
    named = {(Section.PACKAGES, algorithm.name, mode.value, name): calls[name] for name in calls}
    return named, sign([key], image, mode)


def _sha2(image: Image, name: str) -> bytes:
    digest = hashlib.new(name)
    for chunk in image.chunks:
        digest.update(chunk)
    return digest.digest()


def _shake_in_hashlib(image: Image) -> bytes:
    digest = hashlib.shake_256()
    for chunk in image.chunks:
        digest.update(chunk)
    return digest.digest(64)


def _shake_in_cryptography(image: Image) -> bytes:
    digest = hashes.Hash(hashes.SHAKE256(64))
    for chunk in image.chunks:
        digest.update(chunk)
    return digest.finalize()
