"""Roots whose keys are with people, who each sign apart."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from ota_core.config.fields import Name, Sha256
from ota_core.crypto.algorithms import Suite
from ota_core.io.streams import sha256_of
from ota_core.keys.pairs import PublicKey
from ota_core.uptane.envelope import Envelope
from ota_core.uptane.layout import Repository
from ota_service.messages.programs import Message

MAX_HOLDERS = 9
_Pems = Annotated[list[str], Field(min_length=1, max_length=2)]


class Holder(Message):
    """The public half of a key file. It is for one program, since no Root names its own."""

    format: Literal[1] = 1
    name: Name
    program: Name
    public_keys: dict[Repository, _Pems]

    @model_validator(mode="after")
    def _has_one_suite_for_both(self) -> Self:
        if self.public_keys.keys() != set(Repository):
            raise ValueError("a holder has keys for both repositories")
        if len({self.suite(name) for name in Repository}) > 1:
            raise ValueError("a holder's keys are of one suite")
        return self

    def keys(self, repository: Repository) -> list[PublicKey]:
        return [PublicKey.from_pem(pem) for pem in self.public_keys[repository]]

    def suite(self, repository: Repository = Repository.DIRECTOR) -> Suite:
        return Suite.of(key.algorithm for key in self.keys(repository))


class Custody(Message):
    holders: Annotated[list[Holder], Field(min_length=1, max_length=MAX_HOLDERS)]
    threshold: Annotated[int, Field(ge=1)]

    @model_validator(mode="after")
    def _can_be_met(self) -> Self:
        if self.threshold > len(self.holders):
            raise ValueError("the threshold is more than the number of holders")
        keys = [key for each in self.holders for name in Repository for key in each.keys(name)]
        if len(set(keys)) != len(keys):
            raise ValueError("a key is listed twice, and would vote twice")
        if len({holder.suite() for holder in self.holders}) > 1:
            raise ValueError("the holders' keys must all be of one suite")
        return self


class Proposal(Message):
    """What a holder is given to sign. It holds no secret."""

    format: Literal[1] = 1
    program: Name
    current: dict[Repository, str]
    drafts: dict[Repository, str]

    @property
    def digest(self) -> str:
        """Short enough to compare by telephone. It covers the Roots that the drafts replace."""
        roots = (each[name] for each in (self.current, self.drafts) for name in sorted(each))
        return sha256_of(Envelope.parse(root.encode()).payload for root in roots)


class Endorsement(Message):
    """One holder's signatures on a proposal."""

    format: Literal[1] = 1
    holder: Name
    proposal: Sha256
    signatures: dict[Repository, dict[Sha256, str]]  # in hex, by key id
