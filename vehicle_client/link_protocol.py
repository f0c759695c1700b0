"""What a Primary and a Secondary say to each other."""

from collections.abc import Mapping
from enum import StrEnum
from typing import Self

from pydantic import BaseModel

from ota_core.fields import Counter
from ota_core.uptane.layout import MetadataName, Repository, Role
from ota_core.uptane.messages import Nonce, Rejection
from vehicle_client.state import Verification


class Operation(StrEnum):
    """In the order of a cycle. `stage` carries a package; `sync` and `prepare`, a `Bundle`."""

    HELLO = "hello"
    SYNC = "sync"
    REPORT = "report"
    REPORTED = "reported"
    PREPARE = "prepare"
    STAGE = "stage"
    TRY = "try"
    COMMIT = "commit"
    REVERT = "revert"


class Hello(BaseModel):
    nonce: Nonce
    root_versions: dict[Repository, Counter]
    verification: Verification


class Bundle(BaseModel):
    """Signed files, exactly as the Primary received them."""

    files: dict[Repository, dict[str, str]] = {}
    time: str = ""

    @classmethod
    def of(
        cls, files: Mapping[Repository, Mapping[MetadataName, bytes]], time: bytes = b""
    ) -> Self:
        texts = {
            repository: {str(name): data.decode() for name, data in listed.items()}
            for repository, listed in files.items()
        }
        return cls(files=texts, time=time.decode())

    def fetch(self, repository: Repository, name: MetadataName, _limit: int) -> bytes | None:
        # The Primary keeps every Root, but only one version of the rest.
        held = name if name.role is Role.ROOT else MetadataName(name.role)
        text = self.files.get(repository, {}).get(str(held))
        return None if text is None else text.encode()


class Answer(BaseModel):
    rejection: Rejection | None = None
    hello: Hello | None = None
    report: str = ""
    yes: bool = False
