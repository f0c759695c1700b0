"""Installing against booting, in the agent's own `Slots`. The flash is memory."""

import functools
import secrets
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

from ota_core.keys.pairs import ExportableKey, PublicKey
from ota_core.keys.quorum import all_of
from ota_core.package.image import Image
from ota_core.package.layout import DigestMode
from ota_core.package.verification import verify_package
from pqota.bench import cases
from pqota.bench.cases import Section
from pqota.bench.measure.samples import Samples, shuffled
from pqota.bench.measure.signed import ImageInMemory, PackageInMemory, sign
from vehicle_client.ecu.fuses import Fuses
from vehicle_client.ecu.slots import Slots
from vehicle_client.ecu.state import EcuState, StateRecord
from vehicle_client.ports import Hardware, Sink, Slot
from vehicle_client.simulation.hardware import BootLoader, Conditions, MemoryStorage, PooledSlots


class Flash:
    def __init__(self) -> None:
        self.chunks: dict[Slot, list[bytes]] = {}

    @contextmanager
    def writing(self, slot: Slot) -> Iterator[Sink]:
        self.chunks[slot] = []
        yield self.chunks[slot].append

    def read(self, slot: Slot, length: int) -> Iterator[bytes]:
        return iter(self.chunks[slot])

    def shortfall(self, slot: Slot, length: int, downloading: int) -> int:
        return 0


def empty_slots(flash: Flash) -> Slots:
    conditions = Conditions()
    storage = MemoryStorage(conditions)
    # Simulated hooks take no time, so only the agent's work is counted. They open no file.
    hooks = BootLoader(PooledSlots(Path(), conditions), conditions, unhealthy=())
    fuses = Fuses(device_key=secrets.token_hex(32), first_roots={})
    state = EcuState(
        time=datetime.fromtimestamp(0, UTC),
        time_keys=[],
        root_versions={},
        root_digests={},
        active="a",
    )
    StateRecord.store(storage, fuses, state)
    hardware = Hardware(storage=storage, fuses=storage, slots=flash, hooks=hooks)
    return Slots(StateRecord(storage, fuses), fuses, hardware)


def install(slots: Slots, key: PublicKey, package: PackageInMemory) -> Image:
    quorums = all_of([key])
    return slots.stage(lambda sink: verify_package(package.chunks, quorums, sink).named("image"))


def confirm(slots: Slots, image: Image) -> None:
    slots.verify(image)
    if slots.commit() != image:
        raise RuntimeError("the image was not confirmed, so a boot would check nothing")


def prepare(samples: Samples) -> Callable[[int], None]:
    # SHA-256 for all three, so that only the signatures differ.
    trials = [
        (key.public, case, sign([key], ImageInMemory(size), DigestMode.SHA256))
        for key in map(ExportableKey.generate, cases.BOOT)
        for case, size in cases.BOOT_IMAGE_BYTES.items()
    ]

    def repeat(into: Samples, _index: int) -> None:
        for key, case, package in shuffled(trials):
            slots = empty_slots(Flash())
            start = into.now()
            image = install(slots, key, package)
            into.add_time((Section.BOOT, key.algorithm.name, case, "install"), into.now() - start)
            confirm(slots, image)
            start = into.now()
            slots.boot()
            into.add_time((Section.BOOT, key.algorithm.name, case, "boot"), into.now() - start)

    repeat(Samples(samples.now), 0)  # prepares the keys, as an ECU has before a package comes
    return functools.partial(repeat, samples)
