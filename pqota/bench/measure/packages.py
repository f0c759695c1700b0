"""A whole package against the bare hash of its image."""

import hashlib
from collections.abc import Callable

from cryptography.hazmat.primitives import hashes

from ota_core.crypto.algorithms import Algorithm
from ota_core.keys.pairs import ExportableKey
from ota_core.keys.quorum import all_of
from ota_core.package.layout import DigestMode
from ota_core.package.verification import verify_package
from pqota.bench import cases
from pqota.bench.cases import Section
from pqota.bench.measure.samples import Samples
from pqota.bench.measure.signed import ImageInMemory, PackageCheck, PackageInMemory, sign
from pqota.bench.results import Key

_Entrants = dict[Key, Callable[[PackageInMemory], object]]


def prepare(samples: Samples) -> Callable[[int], None]:
    image = ImageInMemory(cases.IMAGE_BYTES["L"])
    fields = [_field(algorithm, mode, image) for algorithm, mode in cases.PACKAGES]

    def repeat(_index: int) -> None:
        for entrants, package in fields:
            samples.race(entrants, [package])

    return repeat


def _field(
    algorithm: Algorithm, mode: DigestMode, image: ImageInMemory
) -> tuple[_Entrants, PackageInMemory]:
    key = ExportableKey.generate(algorithm)
    prepared, quorums = key.public.verifier(), all_of([key.public])

    def check(package: PackageInMemory) -> None:
        started = PackageCheck(prepared, package)
        started.hash_image()
        started.finish()

    calls: dict[str, Callable[[PackageInMemory], object]] = {
        "check": check,
        "agent": lambda package: verify_package(package.chunks, quorums),
    }
    if mode is DigestMode.NONE:
        # Python and `cryptography` each have an OpenSSL, and the faster one sets the mark.
        calls["hash"] = lambda _: image.fed_to(hashlib.shake_256()).digest(64)
        calls["other-hash"] = lambda _: image.fed_to(hashes.Hash(hashes.SHAKE256(64))).finalize()
    else:
        calls["hash"] = lambda _: image.fed_to(hashlib.new(mode)).digest()
    named = {(Section.PACKAGES, algorithm.name, mode.value, name): calls[name] for name in calls}
    return named, sign([key], image, mode)
