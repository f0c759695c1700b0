"""Posing as one repository to one victim, as far as the stolen keys allow."""

from collections.abc import Collection, Iterable, Sequence
from datetime import datetime, timedelta

from tuf.api.metadata import Root, Targets

from attacker.attack import Exchange, Situation, Status, Substitute
from attacker.recording.recorder import RecordedMetadata
from attacker.tactics.audience import Audience
from attacker.tactics.suppliers import BrokenSupplier, broken_suppliers
from ota_core.crypto.algorithms import ALGORITHMS
from ota_core.io.streams import sha256_of
from ota_core.uptane import issuing
from ota_core.uptane.envelope import Signers, seal
from ota_core.uptane.identity import IdentityPolicy
from ota_core.uptane.layout import KeyRole, MetadataName, Repository, Role
from ota_core.uptane.messages import TimeAttestation, TimeRequest
from ota_core.uptane.metadata import Document, authority, epoch_of, parse, role_entry
from ota_core.uptane.targets import Target
from ota_core.uptane.tuf_keys import signers

LISTING_ROLES = (Role.TIMESTAMP, Role.SNAPSHOT, Role.TARGETS)


class Impostor:
    """It picks the Root that suits it best, of those that its audience holds or can be led to.

    If it can sign a successor to that one, it does, naming its own keys. Either way, it keeps
    any later genuine Root from the victim.
    """

    root: Document[Root]  # the one that the victim is to trust

    def __init__(
        self,
        situation: Situation,
        repository: Repository,
        verifiers: Collection[str],
        needs: Collection[Role] = (),
        director: "Impostor | None" = None,
        *,
        replays: bool = False,
    ) -> None:
        """`needs` are the roles that the attack must sign for; without them, the more the better.

        The Image repository's impostor is given the `director`'s, which decides the time. If it
        `replays`, it may go back to an Image Targets that names a supplier's earlier keys.
        """
        self._situation = situation
        self._repository = repository
        self._roles = [each.role for each in KeyRole if each.repository is repository]
        self._needs = needs
        self._director = director or self
        self.audience = Audience(situation, repository, verifiers)
        self._version = 0
        self._held = dict(situation.stolen)
        self._suppliers: list[BrokenSupplier] = []
        if repository is Repository.IMAGE and Role.TARGETS in needs and situation.stolen:
            self._suppliers = broken_suppliers(situation, self.audience, replays=replays)
        self.chain = situation.recorder.roots(situation.victim, repository)
        if taken := self.audience.forged_root_held():
            self._held |= {key.public: key for key in situation.forge.own_keys.values()}
        self._choose([taken] if taken else self.audience.roots_within_reach(self.chain))
        self._note_weakness()
        self._has_forged_root = self.can_sign(Role.ROOT)
        if self._has_forged_root:
            self.root = self._own_root(self.root.version + 1, self.signers(Role.ROOT))
            situation.forged_roots.append(sha256_of([self.root.data]))
        self.deadline: datetime = self.root.signed.expires  # of the Roots that were chosen
        if replayed := self._replayed:
            self.deadline = min(self.deadline, replayed.signed.expires)
        self._director.deadline = min(self._director.deadline, self.deadline)

    @property
    def image_name(self) -> str:
        supplier = self._supplier_in_use
        return supplier.image_name if supplier else "security-update"

    @property
    def _supplier_in_use(self) -> BrokenSupplier | None:
        return None if self._holds(Role.TARGETS, self.root) else self._supplier_under(self.root)

    @property
    def _replayed(self) -> Document[Targets] | None:
        supplier = self._supplier_in_use
        return supplier.delegator if supplier and supplier.is_replayed else None

    @property
    def lists_own_keys(self) -> bool:
        return self.root not in self.chain

    def usurp(self) -> list[Document[Root]]:
        """For one who can write to the victim's storage: a chain of its own, to plant there."""
        self.root, self._withholds, self._has_forged_root = self._own_root(1, {}), True, False
        return [self.root]

    def revert(self) -> list[Document[Root]]:
        """The same, but the genuine chain up to its best Root. Empty if that is the latest."""
        self._needs = ()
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
        needs = self._needs or LISTING_ROLES
        if exchange.path == routes.manifest and is_director and self.can_sign(*needs):
            exchange.honest_body()
            return Status(204)  # a vehicle that the Director refuses would go no further
        if exchange.path == routes.time and is_director:
            now, last_moment = self._situation.recorder.now(), self.deadline - timedelta(seconds=1)
            is_replaced = self.can_sign(Role.TIME) and not self._is_current(Role.TIME, self.root)
            if is_replaced or last_moment < now:
                return self.attest(exchange, min(now, last_moment))
        name = exchange.request.resource.metadata(self._repository)
        if name and name.role is Role.ROOT and name.version and self._withholds:
            if name.version == self.root.version:
                return self.root.data
            if name.version > self.root.version:
                return Status(404)
        return None

    def attest(self, exchange: Exchange, time: datetime) -> bytes:
        nonces = TimeRequest.model_validate_json(exchange.request.body).nonces
        attestation = TimeAttestation(time=time, nonces=nonces).model_dump(mode="json")
        return seal(attestation, self.signers(Role.TIME), describe=True)

    def listing(
        self, live: RecordedMetadata, listed: Iterable[Target], version: int | None = None
    ) -> dict[str, bytes]:
        """Targets, Snapshot and Timestamp, by path, as the successors of the live ones."""
        pins = {
            name.removesuffix(".json"): each for name, each in live.snapshot.signed.meta.items()
        }
        supplier = self._supplier_in_use
        role, keys = (
            (supplier.role, supplier.signers)
            if supplier
            else (Role.TARGETS, self.signers(Role.TARGETS))
        )
        known = max(
            self._version, live.timestamp.version, *(each.version for each in pins.values())
        )
        version = self._version = version or known + 1
        now, routes = self._situation.recorder.now(), self._situation.victim.routes
        vehicle = routes.vehicle if self._repository is Repository.DIRECTOR else None
        targets = issuing.issue_targets(version, now, listed, keys, vehicle)
        pins[role] = issuing.pin(version, targets)  # the rest stay: one that vanishes is a rollback
        if replayed := self._replayed:
            pins[Role.TARGETS] = issuing.pin(replayed.version, replayed.data)
        top, keys = pins.pop(Role.TARGETS), self.signers(Role.SNAPSHOT)
        snapshot = issuing.issue_snapshot(version, now, top, keys, vehicle, pins)
        pinned, keys = issuing.pin(version, snapshot), self.signers(Role.TIMESTAMP)
        files = {
            MetadataName(role, version): targets,
            MetadataName(Role.SNAPSHOT, version): snapshot,
            MetadataName(Role.TIMESTAMP): issuing.issue_timestamp(
                version, now, pinned, keys, vehicle
            ),
        }
        return {routes.metadata(self._repository, name): data for name, data in files.items()}

    def describe(self) -> list[str]:
        """Clauses that say what it does with Roots, and with old delegations."""
        title, last = self._repository.title(), self.chain[-1].version
        if self._has_forged_root:
            return [f"forges {title} Root {self.root.version}"]
        clauses = []
        if self.root in self.chain and self.root.version < last:
            clauses.append(f"withholds every {title} Root after {self.root.version}")
        if replayed := self._replayed:
            clauses.append(f"replays Image Targets {replayed.version} for a supplier's old keys")
        return clauses

    def _choose(self, roots: Sequence[Document[Root]]) -> None:
        self.root = max(reversed(roots), key=self._advantage)
        self._withholds = any(self._advantage(self.root)) or self.root is not self.chain[-1]

    def _note_weakness(self) -> None:
        weakness = self._situation.weakness
        if self.root not in self.chain:
            weakness.is_own_root = True
        elif any(self._advantage(self.root)):
            weakness.is_in_old_root |= not any(self._advantage(self.chain[-1]))
            used = (
                [Role.ROOT]
                if self.can_sign(Role.ROOT)
                else filter(self.audience.checking, self._needs)
            )
            for role in used:
                supplier = self._supplier_in_use if role is Role.TARGETS else None
                weakness.roles.append(
                    f"supplier/{supplier.role}" if supplier else KeyRole.of(self._repository, role)
                )

    def _own_root(self, version: int, endorsers: Signers) -> Document[Root]:
        """A Root that lists the attacker's keys for every role, in algorithms that will do."""
        trusted = authority(self.root.signed, Role.ROOT, ALGORITHMS).keys
        algorithms = {key.algorithm for key in (endorsers or trusted).values()}
        own = [self._situation.forge.key(each) for each in algorithms]
        self._held |= {key.public: key for key in own}
        keys = {role: [key.public for key in own] for role in self._roles}
        now, signed_by = self._situation.recorder.now(), {**endorsers, **signers(own)}
        epoch = epoch_of(self.root.signed) + 1  # which resets the release floors
        weakens = self._situation.order.weakens_identities
        policy = IdentityPolicy(suite="ecdsa-p256", since=version) if weakens else None
        root = parse(Root, issuing.issue_root(version, now, keys, signed_by, epoch, policy))
        self._situation.forge.roots[sha256_of([root.data])] = root
        return root

    def _advantage(self, root: Document[Root]) -> tuple[bool, int]:
        if self._can_sign(Role.ROOT, root):
            return True, 0
        if self._needs:
            return False, all(
                self._can_sign(role, root) for role in self._needs
            ) and self._has_time_for(root)
        checked = filter(self.audience.checking, self._roles)
        return False, sum(self._can_sign(role, root) for role in checked)

    def _has_time_for(self, root: Document[Root]) -> bool:
        """Whether the audience can be given a time at which `root` holds."""
        if self._situation.order.from_primary:
            return True  # a Secondary that is told no time goes by the last that it had
        if self._repository is Repository.DIRECTOR:
            signs_time, is_attested = (
                self._can_sign(Role.TIME, root),
                self._is_current(Role.TIME, root),
            )
        else:
            signs_time, is_attested = (
                self._director is not self and self._director.can_sign(Role.TIME),
                True,
            )
        return signs_time or (
            is_attested
            and (
                root is self.chain[-1] or not root.signed.is_expired(self._situation.recorder.now())
            )
        )

    def _is_current(self, role: Role, root: Document[Root]) -> bool:
        """Whether `root` takes what the program signs for `role` today."""
        return set(role_entry(root.signed, role).keyids) == set(
            role_entry(self.chain[-1].signed, role).keyids
        )

    def _can_sign(self, role: Role, root: Document[Root]) -> bool:
        return self._holds(role, root) or bool(role is Role.TARGETS and self._supplier_under(root))

    def _supplier_under(self, root: Document[Root]) -> BrokenSupplier | None:
        verifies = self.audience.would_verify
        return next((each for each in self._suppliers if verifies(each.delegator, root)), None)

    def _holds(self, role: Role, root: Document[Root]) -> bool:
        return self.audience.would_take(
            role, role_entry(root.signed, role), root.signed.keys, self._held
        )


class Bystander:
    """In an attack on the Director: withholds an Image Root that would stop the victim short."""

    def __init__(self, situation: Situation) -> None:
        chain = situation.recorder.roots(situation.victim, Repository.IMAGE)
        audience = Audience(situation, Repository.IMAGE, situation.first_to_check)
        last = audience.forged_root_held() or audience.roots_within_reach(chain)[-1]
        self._first_withheld = situation.path(Repository.IMAGE, Role.ROOT, last.version + 1)

    def intercept(self, exchange: Exchange) -> Substitute | None:
        return Status(404) if exchange.path == self._first_withheld else None
