"""La Manna et al.'s nine experiments, in the paper's mode and pre-hashed."""

import functools
from collections.abc import Callable
from itertools import product

from ota_core.crypto import prepare as prepare_key
from ota_core.crypto.algorithms import Algorithm
from ota_core.keys.pairs import PublicKey
from ota_core.keys.public_test_keys import simulation_key
from pqota.bench import cases
from pqota.bench.cases import Section
from pqota.bench.measure.samples import Samples, Timer, shuffled
from pqota.bench.measure.signed import ImageInMemory, PackageCheck, PackageInMemory, sign

REUSED_KEYS = 3

_Signed = tuple[PublicKey, dict[tuple[str, str], PackageInMemory]]


def prepare(samples: Samples) -> Callable[[int], None]:
    images = {size: ImageInMemory(length) for size, length in cases.IMAGE_BYTES.items()}
    experiments = list(product(images, cases.MODES))

    def signed_afresh(algorithm: Algorithm, holder: int) -> _Signed:
        key = simulation_key(algorithm, holder)
        return key.public, {
            (size, mode): sign([key], images[size], cases.digest_for(algorithm, mode))
            for size, mode in experiments
        }

    def rehearsal(algorithm: Algorithm) -> tuple[PublicKey, PackageInMemory]:
        key = simulation_key(algorithm, REUSED_KEYS)
        return key.public, sign(
            [key], ImageInMemory(1), cases.digest_for(algorithm, cases.PREHASHED)
        )

    signed_once = functools.cache(signed_afresh)
    rehearsals = {algorithm: rehearsal(algorithm) for algorithm in cases.EXPERIMENTS}

    def repeat(index: int) -> None:
        batch = [
            (signed_once if each.is_slow_to_generate else signed_afresh)(each, index % REUSED_KEYS)
            for each in cases.EXPERIMENTS
        ]
        for size, mode in shuffled(experiments):
            for key, packages in shuffled(batch):
                # Under another key. Otherwise the time goes on fetching Python into the caches.
                _time(samples.now, *rehearsals[key.algorithm])
                for part, spent in _time(samples.now, key, packages[size, mode]).items():
                    place = (Section.EXPERIMENTS, key.algorithm.name, cases.experiment(size, mode))
                    samples.add_time((*place, part), spent)

    return repeat


def _time(now: Timer, key: PublicKey, package: PackageInMemory) -> dict[str, int]:
    """The key starts cold, as it does in the code that the paper timed."""
    start = now()
    check = PackageCheck(prepare_key(key.algorithm, key.raw), package)
    opened = now()
    check.hash_image()
    hashed = now()
    check.finish()
    total, hashing = now() - start, hashed - opened
    return {"total": total, "hashing": hashing, "signature": total - hashing}
