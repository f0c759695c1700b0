"""The Secondary's end of the link. It takes nothing on the Primary's word."""

from collections.abc import Iterable

from ota_core.errors import Rejected, RejectionCode, Unavailable
from ota_core.streams import ChunkReader
from ota_core.uptane.envelope import parsing
from ota_core.uptane.messages import Rejection
from vehicle_client.ecu import Ecu
from vehicle_client.link_protocol import Answer, Bundle, Hello, Operation

_MAX_BUNDLE_BYTES = 32 * 1024 * 1024


class Secondary:
    """It is itself a `Link`, for a Primary in the same process."""

    def __init__(self, ecu: Ecu) -> None:
        self._ecu = ecu

    def call(self, operation: str, body: Iterable[bytes]) -> bytes:
        try:
            with parsing():
                known = Operation(operation)
            answer = self._perform(known, body) or Answer()
        except Rejected as rejected:
            self._ecu.note_rejection(rejected)
            answer = Answer(rejection=Rejection.of(rejected))
        return answer.model_dump_json(exclude_defaults=True).encode()

    def _perform(self, operation: Operation, body: Iterable[bytes]) -> Answer | None:
        ecu = self._ecu
        match operation:
            case Operation.HELLO:
                versions = {name: store.trust.root.version for name, store in ecu.stores.items()}
                hello = Hello(
                    nonce=ecu.new_nonce(),
                    root_versions=versions,
                    verification=ecu.config.verification,
                )
                return Answer(hello=hello)
            case Operation.SYNC:
                bundle = _read_bundle(body)
                ecu.follow_roots(bundle.fetch)
                ecu.accept_time(bundle.time.encode())
            case Operation.REPORT:
                return Answer(report=ecu.report().decode())
            case Operation.REPORTED:
                ecu.clear_rejection()
            case Operation.PREPARE:
                try:
                    return Answer(yes=ecu.prepare(_read_bundle(body).fetch))
                except Unavailable as missing:
                    raise Rejected(RejectionCode.MALFORMED, str(missing)) from missing
            case Operation.STAGE:
                ecu.stage(body)
            case Operation.TRY:
                return Answer(yes=ecu.slots.try_staged())
            case Operation.COMMIT:
                ecu.slots.commit()
            case Operation.REVERT:
                ecu.slots.revert()
        return None


def _read_bundle(body: Iterable[bytes]) -> Bundle:
    data = ChunkReader(body).read(_MAX_BUNDLE_BYTES + 1)
    if len(data) > _MAX_BUNDLE_BYTES:
        raise Rejected(RejectionCode.TOO_LARGE, "the Primary sent too much metadata")
    with parsing():
        return Bundle.model_validate_json(data)
