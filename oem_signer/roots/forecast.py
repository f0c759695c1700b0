"""Which ECUs a rotation would strand. It runs their own trust code, with their own limits."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from datetime import datetime

from tuf.api.metadata import MetaFile

from ota_core.crypto.algorithms import Algorithm
from ota_core.errors import Rejected, RejectionCode, concerning
from ota_core.keys.generation import StandInKey
from ota_core.keys.pairs import PrivateKey, PublicKey
from ota_core.uptane.envelope import Signers
from ota_core.uptane.issuing import issue_snapshot
from ota_core.uptane.layout import KeyRole, Repository, Role
from ota_core.uptane.messages import Capabilities
from ota_core.uptane.trust import Trust
from ota_core.uptane.tuf_keys import signers
from ota_service.messages.programs import EcuKind, Publication, Stranding

_PARTIAL_ROLES = (KeyRole.DIRECTOR_TARGETS, KeyRole.DIRECTOR_TIME, KeyRole.IMAGE_PACKAGE)


class Forecast:
    def __init__(self, draft: Publication, now: datetime) -> None:
        self._draft = draft
        self._now = now
        self._samples: dict[Algorithm, PrivateKey] = {}

    def strandings(self, kinds: Sequence[EcuKind]) -> Iterator[Stranding]:
        for kind in kinds:
            try:
                self._try(kind.capabilities, kind.root_versions)
            except Rejected as rejected:
                for vehicle, ecu in kind.ecus:
                    yield Stranding(vehicle=vehicle, ecu=ecu, reason=str(rejected))

    def _try(self, ecu: Capabilities, root_versions: Mapping[Repository, int]) -> None:
        trusts = {name: self._walk(ecu, name, root_versions.get(name, 1)) for name in Repository}
        for role in _PARTIAL_ROLES if ecu.is_partial else KeyRole:
            with concerning(f"the {role} role"):
                trust = trusts[role.repository]
                if not trust.authority(role.role).quorums:
                    detail = "none of its keys is of a family that this ECU can verify"
                    raise Rejected(RejectionCode.UNSUPPORTED_ALGORITHM, detail)
                if role is KeyRole.IMAGE_TARGETS:
                    ecu.check_size(len(self._draft.image_targets))
                elif ecu.metadata_limit and role.role not in (Role.ROOT, Role.PACKAGE):
                    ecu.check_size(len(self._smallest_document(trust, role.role)))

    def _walk(self, ecu: Capabilities, repository: Repository, held: int) -> Trust:
        chain = [text.encode() for text in self._draft.roots[repository]]
        held = min(held, len(chain))  # one that follows a forged chain may be further on
        trust = Trust.accepted(chain[held - 1], ecu.known_algorithms)
        for version, data in enumerate(chain[held:], start=held + 1):
            with concerning(f"{repository.title()} Root {version}"):
                ecu.check_size(len(data))
                trust = trust.after_root(data)
        return trust

    def _smallest_document(self, trust: Trust, role: Role) -> bytes:
        """The online keys are not here, so others of their algorithms stand in for them."""
        listed = Trust(trust.root).authority(role).keys.values()
        return issue_snapshot(1, self._now, MetaFile(), self._stand_ins(listed), None)

    def _stand_ins(self, listed: Collection[PublicKey]) -> Signers:
        for key in listed:
            if key.algorithm not in self._samples:
                self._samples[key.algorithm] = StandInKey(key)
        return signers(self._samples[key.algorithm] for key in listed)
