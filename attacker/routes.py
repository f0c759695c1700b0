"""The routes on which the attacker takes its orders."""

from attacker.api import AttackOrder, AttackStatus, StopOrder, StoppedAttacks
from ota_core.config.fields import Name
from ota_service.client.api import Api, Chunks, route
from ota_service.messages.limits import MAX_IMAGE_BYTES
from ota_service.messages.routes import PROGRAM
from ota_service.messages.simulation import Sample

_ATTACK = PROGRAM + "/attacks/{attack}"
_CAPTURE = PROGRAM + "/captures/{vehicle}"


class AttackerApi(Api):
    @route("PUT", PROGRAM + "/payloads", max_body_size=MAX_IMAGE_BYTES)
    def store_payload(self, program: Name, image: Chunks, /) -> None: ...

    @route("PUT", _ATTACK)
    def start(self, program: Name, attack: Name, order: AttackOrder, /) -> AttackStatus: ...

    @route("GET", _ATTACK)
    def status(self, program: Name, attack: Name, /) -> AttackStatus: ...

    @route("GET", PROGRAM + "/loot/{vehicle}")
    def loot(self, program: Name, vehicle: Name, /) -> Chunks: ...

    @route("POST", PROGRAM + "/ceasefire")
    def stop(self, program: Name, order: StopOrder, /) -> StoppedAttacks: ...

    @route("GET", _CAPTURE, media_type="application/zip")
    def export_capture(self, program: Name, vehicle: Name, /) -> Chunks: ...

    @route("PUT", _CAPTURE, max_body_size=MAX_IMAGE_BYTES)
    def import_capture(self, program: Name, vehicle: Name, archive: Chunks, /) -> None: ...

    @route("PUT", PROGRAM + "/indifference")
    def ignore(self, program: Name, /) -> None: ...

    @route("PUT", PROGRAM + "/attention")
    def record_all(self, program: Name, /) -> None: ...

    @route("PUT", PROGRAM + "/copies/{twin}")
    def copy_program(self, program: Name, twin: Name, sample: Sample | None = None, /) -> None: ...

    @route("DELETE", PROGRAM)
    def delete_program(self, program: Name, /) -> None: ...
