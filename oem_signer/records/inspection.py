"""Whether a program's record agrees with itself. No I/O."""

from collections.abc import Iterator

from tuf.api.metadata import Targets

from oem_signer.api import RecordStatement
from oem_signer.records.vault import ProgramRecord
from ota_core.errors import Rejected
from ota_core.uptane.layout import Repository
from ota_core.uptane.trust import Trust
from ota_core.uptane.tuf_keys import key_id
from ota_service.messages.programs import load_keys


def statement_of(record: ProgramRecord) -> RecordStatement:
    try:
        return RecordStatement(publication=record.publication, faults=list(_faults(record)))
    except (Rejected, ValueError, LookupError) as error:
        return unreadable(error)


def unreadable(reason: object) -> RecordStatement:
    return RecordStatement(publication=None, faults=[f"the signer's record is damaged ({reason})"])


def _faults(record: ProgramRecord) -> Iterator[str]:
    trust = {name: Trust.first(record.publication.roots[name][-1].encode()) for name in Repository}
    for role, keys in load_keys(record.private_keys).items():
        listed = trust[role.repository].authority(role.role).keys.keys()
        if listed != {key_id(key.public) for key in keys}:
            yield f"the signer's {role} keys are not those that its Root lists"
    if not trust[Repository.IMAGE].remembered(Targets, record.publication.image_targets.encode()):
        yield "the signer's copy of Image Targets is damaged"
