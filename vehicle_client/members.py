"""The ECUs of a vehicle as the Primary drives them: itself, and each Secondary over its link."""

from collections.abc import Iterable, Mapping
from typing import Protocol

from ota_core.errors import Rejected, RejectionCode, concerning
from ota_core.uptane.envelope import parsing
from ota_core.uptane.layout import Repository, Role
from ota_core.uptane.messages import Rejection
from vehicle_client.ecu import Ecu
from vehicle_client.link_protocol import Answer, Bundle, Hello, Operation
from vehicle_client.ports import Link
from vehicle_client.state import Verification
from vehicle_client.trust_store import TrustStore


class RejectedBySecondary(Rejected):
    """The Secondary has put this in its own report, so the Primary need not."""

    def __init__(self, ecu: str, rejection: Rejection) -> None:
        super().__init__(rejection.code, f"{ecu}: {rejection.detail}")


class Reporter(Protocol):
    def report(self) -> bytes: ...

    def clear_rejection(self) -> None: ...


class Member(Reporter, Protocol):
    def prepare(self) -> bool: ...

    def stage(self, package: Iterable[bytes]) -> None: ...

    def try_staged(self) -> bool: ...

    def commit(self) -> None: ...

    def revert(self) -> None: ...


class OwnEcu:
    """The Primary installs by the same steps as a Secondary, from the files that it has stored."""

    def __init__(self, ecu: Ecu) -> None:
        self._ecu = ecu
        self.report = ecu.report
        self.clear_rejection = ecu.clear_rejection
        self.stage = ecu.stage
        self.try_staged = ecu.slots.try_staged
        self.commit = ecu.slots.commit
        self.revert = ecu.slots.revert

    def prepare(self) -> bool:
        return self._ecu.prepare(_metadata_for(Verification.FULL, self._ecu.stores).fetch)


class LinkedSecondary:
    def __init__(self, ecu_id: str, link: Link, stores: Mapping[Repository, TrustStore]) -> None:
        self._id = ecu_id
        self._link = link
        self._stores = stores
        self._hello: Hello | None = None

    def new_nonce(self) -> str:
        self._hello = self._call(Operation.HELLO).hello
        return self._greeted().nonce

    def synchronise(self, attestation: bytes) -> None:
        """Hand over the Roots that it lacks, and the time."""
        held = self._greeted().root_versions
        roots = {name: store.roots_after(held.get(name, 0)) for name, store in self._stores.items()}
        self._send(Operation.SYNC, Bundle.of(roots, attestation))

    def report(self) -> bytes:
        return self._call(Operation.REPORT).report.encode()

    def clear_rejection(self) -> None:
        self._call(Operation.REPORTED)

    def prepare(self) -> bool:
        bundle = _metadata_for(self._greeted().verification, self._stores)
        return self._send(Operation.PREPARE, bundle).yes

    def stage(self, package: Iterable[bytes]) -> None:
        self._call(Operation.STAGE, package)

    def try_staged(self) -> bool:
        return self._call(Operation.TRY).yes

    def commit(self) -> None:
        self._call(Operation.COMMIT)

    def revert(self) -> None:
        self._call(Operation.REVERT)

    def _greeted(self) -> Hello:
        if self._hello is None:
            raise Rejected(RejectionCode.MALFORMED, f"{self._id} did not introduce itself")
        return self._hello

    def _send(self, operation: Operation, bundle: Bundle) -> Answer:
        return self._call(operation, [bundle.model_dump_json().encode()])

    def _call(self, operation: Operation, body: Iterable[bytes] = ()) -> Answer:
        data = self._link.call(operation, body)
        with concerning(f"answer of {self._id}"), parsing():
            answer = Answer.model_validate_json(data)
        if answer.rejection:
            raise RejectedBySecondary(self._id, answer.rejection)
        return answer


def _metadata_for(verification: Verification, stores: Mapping[Repository, TrustStore]) -> Bundle:
    if verification is Verification.FULL:
        return Bundle.of({name: store.current() for name, store in stores.items()})
    return Bundle.of({Repository.DIRECTOR: stores[Repository.DIRECTOR].current((Role.TARGETS,))})
