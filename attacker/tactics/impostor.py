"""Posing as one repository to one victim, as far as the stolen keys allow."""

from collections.abc import Collection, Iterable, Sequence
from datetime import datetime

from tuf.api.metadata import Root

from attacker.attack import Exchange, Situation, Status, Substitute
from attacker.recording.recorder import RecordedMetadata
from ota_core.crypto.algorithms import ALGORITHMS, Algorithm
from ota_core.errors import Rejected
from ota_core.io.streams import sha256_of
from ota_core.keys.pairs import PrivateKey
from ota_core.uptane import issuing
from ota_core.uptane.envelope import Signers, seal
from ota_core.uptane.layout import KeyRole, Repository, Role
from ota_core.uptane.messages import TimeAttestation, TimeRequest
from ota_core.uptane.metadata import Document, authority, epoch_of, parse
from ota_core.uptane.targets import Target
from ota_core.uptane.tuf_keys import signers

LISTING_ROLES = (Role.TIMESTAMP, Role.SNAPSHOT, Role.TARGETS)


class Impostor:
    """It picks the Root that suits it best, from the one that the victim holds to the latest.

    If it can sign a successor to that one, it does, naming its own keys. Either way, it keeps
    any later genuine Root from the victim.
    """

    root: Document[Root]  # the one that the victim is to trust

    def __init__(
        self, situation: Situation, repository: Repository, verifiers: Collection[str]
    ) -> None:
        self._situation = situation
        self._repository = repository
        self._roles = [each.role for each in KeyRole if each.repository is repository]
        self._verifiers = _algorithms_of(situation, verifiers)
        self._version = 0
        self._held = dict(situation.stolen)
        self.chain = situation.recorder.roots(situation.victim, repository)
        self._victim = (situation.victim.routes.vehicle, repository)
        if accepted := situation.forge.accepted_roots.get(self._victim):
            self.root, self._withholds, self._has_forged_root = accepted, True, True
            self._own_keys()
            return
        held_version = _held_version(situation, repository, verifiers)
        self._choose(self.chain[min(held_version, len(self.chain)) - 1 :])
        self._has_forged_root = self.can_sign(Role.ROOT)
        if self._has_forged_root:
            self.root = self._own_root(self.root.version + 1, self.signers(Role.ROOT))
            situation.forged_roots.append(sha256_of([self.root.data]))

    @property
    def lists_own_keys(self) -> bool:
        return self.root not in self.chain

    def usurp(self) -> list[Document[Root]]:
        """For one who can write to the victim's storage: a chain of its own, to plant there."""
        self.root, self._withholds, self._has_forged_root = self._own_root(1, {}), True, False
        return [self.root]

    def revert(self) -> list[Document[Root]]:
        """The same, but the genuine chain up to its best Root. Empty if that is the latest."""
        self._choose(self.chain)
        self._has_forged_root = False
        return [] if self.root is self.chain[-1] else self.chain[: self.root.version]

    def can_sign(self, *roles: Role) -> bool:
        return all(self._can_sign(role, self.root) for role in roles)

    def signers(self, role: Role) -> Signers:
        """Its stolen keys, or else its own under the trusted ids, so that a verifier must run."""
        trusted = authority(self.root.signed, role, ALGORITHMS).keys
        stolen = {name: self._held[key] for name, key in trusted.items() if key in self._held}
        forge = self._situation.forge
        return stolen or {name: forge.key(key.algorithm) for name, key in trusted.items()}

    def intercept(self, exchange: Exchange) -> Substitute | None:
        """The Roots that it wants the victim to have, and whatever else keeps the cycle going."""
        routes = self._situation.victim.routes
        is_director = self._repository is Repository.DIRECTOR
        if exchange.path == routes.manifest and is_director and self.can_sign(*LISTING_ROLES):
            exchange.honest_body()
            return Status(204)  # a vehicle that the Director refuses would go no further
        if exchange.path == routes.time and is_director:
            current = authority(self.chain[-1].signed, Role.TIME, ALGORITHMS).keys
            if self.can_sign(Role.TIME) and self.signers(Role.TIME).keys() != current.keys():
                return self.attest(exchange, self._situation.recorder.now())
        name = exchange.request.resource.metadata(self._repository)
        if name and name.role is Role.ROOT and name.version and self._withholds:
            if exchange.path != routes.metadata(self._repository, name):
                return None
            if name.version == self.root.version:
                return self.root.data
            if name.version > self.root.version:
                if self._has_forged_root:
                    self._situation.forge.accepted_roots[self._victim] = self.root
                return Status(404)
        return None

    def attest(self, exchange: Exchange, time: datetime) -> bytes:
        nonces = TimeRequest.model_validate_json(exchange.request.body).nonces
        attestation = TimeAttestation(time=time, nonces=nonces).model_dump(mode="json")
        return seal(attestation, self.signers(Role.TIME), describe=True)

    def listing(self, live: RecordedMetadata, listed: Iterable[Target]) -> dict[str, bytes]:
        """Targets, Snapshot and Timestamp, by path, as the successors of the live ones."""
        # Timestamp is issued most often, so its next version is new for all three roles.
        version = self._version = max(self._version, live.timestamp.version) + 1
        now = self._situation.recorder.now()
        is_director = self._repository is Repository.DIRECTOR
        vehicle = self._situation.victim.routes.vehicle if is_director else None
        delegated = {  # a vehicle takes one that vanishes for a rollback
            name.removesuffix(".json"): pinned
            for name, pinned in live.snapshot.signed.meta.items()
            if name != "targets.json"
        }
        targets = issuing.issue_targets(version, now, listed, self.signers(Role.TARGETS), vehicle)
        pinned, keys = issuing.pin(version, targets), self.signers(Role.SNAPSHOT)
        snapshot = issuing.issue_snapshot(version, now, pinned, keys, vehicle, delegated)
        pinned, keys = issuing.pin(version, snapshot), self.signers(Role.TIMESTAMP)
        timestamp = issuing.issue_timestamp(version, now, pinned, keys, vehicle)
        path = self._situation.path
        return {
            path(self._repository, Role.TARGETS, version): targets,
            path(self._repository, Role.SNAPSHOT, version): snapshot,
            path(self._repository, Role.TIMESTAMP): timestamp,
        }

    def describe(self) -> list[str]:
        """Clauses that say what it does with Roots."""
        title, last = self._repository.title(), self.chain[-1].version
        if self._has_forged_root:
            return [f"forges {title} Root {self.root.version}"]
        if self.root in self.chain and self.root.version < last:
            return [f"withholds every {title} Root after {self.root.version}"]
        return []

    def _choose(self, roots: Sequence[Document[Root]]) -> None:
        self.root = max(reversed(roots), key=self._advantage)
        self._withholds = any(self._advantage(self.root))

    def _own_root(self, version: int, endorsers: Signers) -> Document[Root]:
        """A Root that lists the attacker's keys for every role, in the present algorithms."""
        own = self._own_keys()
        keys = {role: [key.public for key in own] for role in self._roles}
        now, signed_by = self._situation.recorder.now(), {**endorsers, **signers(own)}
        epoch = epoch_of(self.root.signed) + 1  # which resets the release floors
        return parse(Root, issuing.issue_root(version, now, keys, signed_by, epoch))

    def _own_keys(self) -> list[PrivateKey]:
        trusted = authority(self.root.signed, Role.ROOT, ALGORITHMS).keys.values()
        own = [self._situation.forge.key(each) for each in {key.algorithm for key in trusted}]
        self._held |= {key.public: key for key in own}
        return own

    def _advantage(self, root: Document[Root]) -> tuple[bool, int]:
        signable = sum(self._can_sign(role, root) for role in self._roles)
        return self._can_sign(Role.ROOT, root), signable

    def _can_sign(self, role: Role, root: Document[Root]) -> bool:
        try:
            asked = [authority(root.signed, role, each).quorums for each in self._verifiers]
        except Rejected:
            return False
        return all(asked) and all(
            len(quorum.keys & self._held.keys()) >= quorum.threshold
            for quorums in asked
            for quorum in quorums
        )


def _held_version(situation: Situation, repository: Repository, ecus: Collection[str]) -> int:
    victim = situation.victim
    held = [each.root_versions.get(repository, 1) for each in victim.reports if each.ecu in ecus]
    if victim.primary in ecus:  # it may have gone further since its last report
        held.append(victim.capture.root_versions.get(repository, 1))
    return max(held, default=1)


def _algorithms_of(situation: Situation, ecus: Collection[str]) -> list[Collection[Algorithm]]:
    return [
        each.capabilities.known_algorithms for each in situation.victim.reports if each.ecu in ecus
    ]
