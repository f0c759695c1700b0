"""The vehicle host's routes."""

from ota_core.config.fields import Name
from ota_service.client.api import Chunks, route
from ota_service.client.shared_routes import CopyingApi
from ota_service.messages.limits import MAX_IMAGE_BYTES
from ota_service.messages.routes import SIMULATED_PROGRAM
from vehicle_client.simulation.api import (
    ClassicalKeys,
    FactoryOrder,
    Fault,
    Footholds,
    Identities,
    Observations,
    PollOrder,
    RunningImages,
    Tokens,
)


class VehicleHostApi(CopyingApi):
    @route("PUT", SIMULATED_PROGRAM + "/stock", max_body_size=MAX_IMAGE_BYTES)
    def stock_image(self, program: Name, image: Chunks, /) -> None: ...

    @route("POST", SIMULATED_PROGRAM + "/vehicles", status_code=201)
    def build(self, program: Name, order: FactoryOrder, /) -> Identities: ...

    @route("POST", SIMULATED_PROGRAM + "/polls")
    def poll(self, program: Name, order: PollOrder, /) -> Observations: ...

    @route("POST", SIMULATED_PROGRAM + "/faults")
    def inflict(self, program: Name, fault: Fault, /) -> RunningImages: ...

    @route("POST", SIMULATED_PROGRAM + "/intrusions")
    def intrude(self, program: Name, footholds: Footholds, /) -> None: ...

    @route("POST", SIMULATED_PROGRAM + "/swaps")
    def swap(self, program: Name, order: FactoryOrder, /) -> RunningImages: ...

    @route("POST", SIMULATED_PROGRAM + "/enrolments")
    def enrol(self, program: Name, tokens: Tokens, /) -> None: ...

    @route("GET", SIMULATED_PROGRAM + "/x25519-keys")
    def break_classical_keys(self, program: Name, /) -> ClassicalKeys: ...
