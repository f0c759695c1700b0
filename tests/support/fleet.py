"""Real agents, each with ECU ids of its own, that enrol and update over HTTP."""

from types import SimpleNamespace

from cloud_repo.api import Readmission, Registration
from ota_core.uptane.enrolment import EnrolmentRequest, ProvisionedEcu
from ota_core.uptane.routes import Routes
from support.car import LEVELS, Car, Wire
from vehicle_client.ecu.checks import Ecu
from vehicle_client.ecu.state import EcuConfig
from vehicle_client.link.secondary import Secondary
from vehicle_client.primary.update import Primary
from vehicle_client.uplink.requests import Server, Uplink


class Vehicle(Car):
    def __init__(self, repository, program, name, transport):
        """`repository` is the operator's client, and `transport` the vehicle's own."""
        self.name, self._program = name, program
        given = self._registration(repository)
        factory = SimpleNamespace(
            routes=Routes(program, name), now=given.time, latest_metadata=lambda: given.metadata
        )
        super().__init__(factory, transport=transport)
        self.spend(given.token)

    def enrol_again(self, repository):
        self.spend(self._registration(repository).token)

    def readmit(self, repository):
        order = Readmission(ecus=[self._id(hardware) for hardware in LEVELS])
        self.spend(repository.readmit(self._program, self.name, order).token)

    def spend(self, token):
        keys = {self._id(h): [key.public.to_pem() for key in self.ecu(h).identity] for h in LEVELS}
        request = EnrolmentRequest(token=token, public_keys=keys).model_dump_json().encode()
        self._server().post(self.backend.routes.enrolment, request)

    def ecu(self, name):
        config = EcuConfig(self.name, self._id(name), name, LEVELS[name], self.algorithms)
        return Ecu(config, self.boards[name].hardware)

    def update(self):
        links = {
            self._id(name): Wire(self.boards[name], Secondary(self.ecu(name)))
            for name in ("brake", "cockpit")
        }
        storage, uplink = (
            self.boards["gateway"].storage,
            Uplink(self.backend.routes, self._server()),
        )
        return Primary(self.ecu("gateway"), storage, self.downloads, uplink, links).update()

    def updates(self):
        """A cycle in which nothing may go wrong. Return the names of what it installed."""
        result = self.update()
        assert (result.failure, result.rejection, result.silent) == (None, None, []), result
        return sorted(image.name for image in result.installed.values())

    def _registration(self, repository):
        ecus = [ProvisionedEcu(id=self._id(h), hardware=h, primary=h == "gateway") for h in LEVELS]
        return repository.register(self._program, self.name, Registration(ecus=ecus))

    def _server(self):
        return Server(self.transport, lambda: self.seconds)

    def _id(self, hardware):
        return f"{self.name}/{hardware}"
