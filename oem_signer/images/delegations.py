"""Letting suppliers list images."""

from oem_signer.api import SupplierDelegation, SupplierDelegations
from oem_signer.records.drafting import list_targets, listed_targets
from oem_signer.records.publisher import Publisher
from oem_signer.records.vault import ProgramRecord
from ota_service.messages.errors import NotFound


class Delegating:
    def __init__(self, publisher: Publisher) -> None:
        self._publisher = publisher

    def listed(self, program: str) -> SupplierDelegations:
        return SupplierDelegations(delegations=self._publisher.vault.load(program).delegations)

    def replace(self, program: str, wanted: SupplierDelegations) -> None:
        with self._publisher.editing(program) as record:
            self._publish(record, wanted.delegations)

    def add(self, program: str, new: SupplierDelegation) -> None:
        """In the place of the one to the same roles, or else last."""
        with self._publisher.editing(program) as record:
            roles = new.roles.keys()
            listed = [new if each.roles.keys() == roles else each for each in record.delegations]
            self._publish(record, listed if new in listed else [*listed, new])

    def remove(self, program: str, role: str) -> None:
        with self._publisher.editing(program) as record:
            listed = record.delegations
            kept = [each for each in listed if role not in each.roles]
            self._publish(record, kept)  # even so, to finish a removal that was not pushed
            if kept == listed:
                raise NotFound(f"nothing is delegated to {role!r}")

    def _publish(self, record: ProgramRecord, delegations: list[SupplierDelegation]) -> None:
        if record.delegations != delegations:
            record.delegations = delegations
            list_targets(record, self._publisher.now(record), listed_targets(record))
        self._publisher.save_and_push(record)
