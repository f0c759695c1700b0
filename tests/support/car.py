"""The real agent on memory: a Primary `gateway`, a partial `brake` and a full `cockpit`."""

from contextlib import contextmanager

from ota_core.algorithms import ALGORITHMS, Suite
from vehicle_client.ecu import Ecu
from vehicle_client.primary import Primary
from vehicle_client.provisioning import provision
from vehicle_client.secondary import Secondary
from vehicle_client.simulation.hardware import BootLoader, MemoryStorage
from vehicle_client.slots import slot_file
from vehicle_client.state import EcuConfig, Verification
from vehicle_client.uplink import Uplink

LEVELS = {"gateway": Verification.FULL, "brake": Verification.PARTIAL, "cockpit": Verification.FULL}


class MemoryImages:
    def __init__(self):
        self.files = {}

    @contextmanager
    def writing(self, name):
        self.files[name] = bytearray()
        yield self.files[name].extend

    def chunks(self, name):
        yield bytes(self.files[name])

    def delete(self, name):
        self.files.pop(name, None)


class Board(BootLoader):
    def __init__(self):
        super().__init__()
        self.storage = MemoryStorage()
        self.images = MemoryImages()
        self.healthy = True

    def is_healthy(self):
        return self.healthy

    @property
    def runs(self):
        return self.images.files.get(slot_file(self.started))


class Car:
    def __init__(self, backend, algorithms=ALGORITHMS, transport=None):
        self.backend = backend
        self.transport = transport or backend
        self.algorithms = algorithms
        self.seconds = 0.0
        self.boards = {name: Board() for name in LEVELS}
        for board in self.boards.values():
            provision(board.storage, backend.first_roots(), backend.now, Suite.parse("ed25519"))

    def ecu(self, name):
        """Started afresh from storage, so that a test also shows what was stored."""
        board = self.boards[name]
        config = EcuConfig(self.backend.routes.vehicle, name, name, LEVELS[name], self.algorithms)
        return Ecu(config, board.storage, board.images, board)

    def update(self, wrap_link=lambda link: link):
        links = {name: wrap_link(Secondary(self.ecu(name))) for name in ("brake", "cockpit")}
        uplink = Uplink(self.backend.routes, self.transport, lambda: self.seconds)
        return Primary(self.ecu("gateway"), uplink, self.boards["gateway"].images, links).update()

    def runs(self, name):
        return self.boards[name].runs

    def metadata(self, name="gateway"):
        records = self.boards[name].storage.records
        return {key: data for key, data in records.items() if "/" in key}
