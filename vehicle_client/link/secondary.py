"""The Secondary's end of the link. It takes nothing on the Primary's word."""

from collections.abc import Iterable
from typing import TypeVar

from pydantic import BaseModel

from ota_core.errors import Rejected, RejectionCode, Unavailable
from ota_core.io.streams import ChunkReader
from ota_core.package.image import Image
from ota_core.uptane.envelope import parsing
from ota_core.uptane.layout import Repository
from ota_core.uptane.messages import Rejection
from vehicle_client.ecu.checks import Ecu
from vehicle_client.link.protocol import Answer, Bundle, Hello, Operation, director_digest

_MAX_MESSAGE_BYTES = 16 * 1024 * 1024
_JUDGING_AN_IMAGE = (Operation.EVALUATE, Operation.STAGE)
_Message = TypeVar("_Message", bound=BaseModel)


class Secondary:
    """It is itself a `Link`, for a Primary in the same process."""

    def __init__(self, ecu: Ecu) -> None:
        self._ecu = ecu

    def call(self, operation: str, body: Iterable[bytes]) -> bytes:
        try:
            answer = self._answer(operation, body)
        except (Unavailable, OSError) as failure:
            answer = Answer(failure=str(failure))
        return answer.model_dump_json(exclude_defaults=True).encode()

    def _answer(self, operation: str, body: Iterable[bytes]) -> Answer:
        try:
            with parsing():
                known = Operation(operation)
            return self._perform(known, body) or Answer()
        except Rejected as rejected:
            self._ecu.note_rejection(rejected, of_image=operation in _JUDGING_AN_IMAGE)
            return Answer(rejection=Rejection.of(rejected))

    def _perform(self, operation: Operation, body: Iterable[bytes]) -> Answer | None:
        ecu = self._ecu
        match operation:
            case Operation.IDENTITY:
                return Answer(public_keys=[key.public.to_pem() for key in ecu.identity])
            case Operation.HELLO:
                return Answer(hello=self._hello())
            case Operation.SYNC:
                bundle = _read(Bundle, body)
                ecu.follow_roots(bundle.fetch)
                ecu.accept_time(bundle.time.encode())
            case Operation.REPORT:
                return Answer(report=ecu.report().decode())
            case Operation.REPORTED:
                ecu.take_receipt(ChunkReader(body).read(_MAX_MESSAGE_BYTES))
            case Operation.OFFER:
                ecu.refresh_director(_read(Bundle, body).fetch)
            case Operation.EVALUATE:
                return Answer(readiness=ecu.evaluate(_read(Bundle, body).fetch))
            case Operation.ASK:
                return Answer(objection=ecu.hooks.objection())
            case Operation.STAGE:
                ecu.stage(body)
            case Operation.ACTIVATE:
                return Answer(progress=ecu.slots.activate(_read(Image, body)))
            case Operation.VERIFY:
                return Answer(progress=ecu.slots.verify(_read(Image, body)))
            case Operation.COMMIT:
                return Answer(confirmed=ecu.slots.commit())
            case Operation.REVERT:
                ecu.slots.revert()
        return None

    def _hello(self) -> Hello:
        root_chains, verification = self._ecu.root_chains, self._ecu.config.verification
        return Hello(
            nonce=self._ecu.new_nonce(),
            verification=verification,
            root_versions={
                name: root_chain.held_version() for name, root_chain in root_chains.items()
            },
            director_digest=director_digest(root_chains[Repository.DIRECTOR].folder, verification),
        )


def _read(kind: type[_Message], body: Iterable[bytes]) -> _Message:
    data = ChunkReader(body).read(_MAX_MESSAGE_BYTES + 1)
    if len(data) > _MAX_MESSAGE_BYTES:
        raise Rejected(RejectionCode.TOO_LARGE, "the Primary sent too much metadata")
    with parsing():
        return kind.model_validate_json(data)
