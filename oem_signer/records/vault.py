"""The signer's folder: one file for each program, with its keys and all that they have signed."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field, ValidationError

from oem_signer.api import SupplierDelegation
from oem_signer.holders import Custody
from ota_core.config.fields import check_name, first_problem
from ota_core.errors import InvalidInput, Unavailable
from ota_core.io.files import PRIVATE, remove_abandoned_drafts, sync_folder, write_atomically
from ota_core.uptane.identity import IdentityPolicy
from ota_core.uptane.targets import Target
from ota_service.messages.errors import NotFound
from ota_service.messages.programs import PemsByRole, Publication


class ProgramRecord(BaseModel):
    format: Literal[1, 2] = 1  # 2 once something is `withdrawn`, which a reader of 1 would lose
    id: str
    simulated: bool
    clock_offset_seconds: int = 0
    private_keys: PemsByRole = Field(repr=False)
    online_public_keys: PemsByRole
    delegations: list[SupplierDelegation] = []
    withdrawn: dict[str, Target] = {}  # a name stands for one image for good
    epoch: int = 0
    version_floor: int = 0  # Image Targets goes on above it, after a restore
    identity: IdentityPolicy | None = None
    custody: Custody | None = None  # with it, the Roots' private keys are not here
    publication: Publication
    proposed: "ProgramRecord | None" = None  # what it becomes once the holders have signed


class Vault:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        sync_folder(folder.parent)
        remove_abandoned_drafts(folder)  # they hold keys, which a rotation would not destroy

    def __contains__(self, program: str) -> bool:
        return self._path(program).exists()

    def real_ones(self) -> list[str]:
        """With any whose record cannot be read."""
        names = sorted(path.stem for path in self._folder.glob("[!.]*.json"))
        return [name for name in names if not self._is_simulated(name)]

    def load(self, program: str) -> ProgramRecord:
        try:
            return ProgramRecord.model_validate_json(self._path(program).read_bytes())
        except FileNotFoundError:
            raise NotFound(f"the signer has no program {program!r}") from None
        except ValidationError as error:
            problem = first_problem(error)
            raise Unavailable(f"the record of {program!r} cannot be read: {problem}") from None

    def save(self, record: ProgramRecord) -> None:
        write_atomically(self._path(record.id), [record.model_dump_json().encode()], mode=PRIVATE)

    def delete(self, program: str) -> None:
        self._path(program).unlink()

    def _is_simulated(self, program: str) -> bool:
        try:
            return self.load(program).simulated
        except Unavailable:
            return False
        except InvalidInput:  # deleted meanwhile, or no record at all
            return True

    def _path(self, program: str) -> Path:
        return self._folder / f"{check_name(program)}.json"
