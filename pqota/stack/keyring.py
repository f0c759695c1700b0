"""A simulated program's keys. The runner makes them, so that it can say which were stolen."""

from collections.abc import Collection, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

from ota_core.crypto.algorithms import Algorithm, Family, Suite
from ota_core.errors import InvalidInput
from ota_core.keys.pairs import ExportableKey
from ota_core.keys.public_test_keys import simulation_key
from ota_core.uptane.layout import KeyRole
from pqota.results.models import KeyResult

Keys = Mapping[KeyRole, Sequence[ExportableKey]]


@dataclass
class Keyring:
    current: dict[KeyRole, Sequence[ExportableKey]] = field(default_factory=dict)
    retired: list[tuple[KeyRole, ExportableKey]] = field(default_factory=list)

    def suite(self, role: KeyRole = KeyRole.DIRECTOR_ROOT) -> Suite:
        return Suite.of(key.algorithm for key in self.current[role])

    def make(self, roles: Collection[KeyRole], suite: Suite | None) -> Keys:
        """Never from the seed: whoever reads a scenario must not be able to make its keys."""

        def keys_of(role: KeyRole) -> list[ExportableKey]:
            return [self._key(role, each) for each in (suite or self.suite(role)).algorithms]

        with ThreadPoolExecutor(4) as workers:  # OpenSSL lets go of the GIL to search for primes
            return dict(zip(roles, workers.map(keys_of, roles), strict=True))

    def adopt(self, fresh: Keys) -> None:
        self.retired += [(role, key) for role in fresh for key in self.current.get(role, ())]
        self.current |= fresh

    def stolen(self, roles: Collection[KeyRole], *, retired: bool) -> list[ExportableKey]:
        if retired:
            return [key for role, key in self.retired if role in roles]
        return [key for role in roles for key in self.current[role]]

    def classical(self) -> list[ExportableKey]:
        every = [
            *self.stolen(self.current, retired=True),
            *self.stolen(self.current, retired=False),
        ]
        return [key for key in every if key.algorithm.family is Family.CLASSICAL]

    def results(self) -> list[KeyResult]:
        current = [(role, key) for role, keys in self.current.items() for key in keys]
        return [
            KeyResult(
                role=role,
                algorithm=key.algorithm.name,
                fingerprint=key.public.fingerprint,
                retired=listed is self.retired,
            )
            for listed in (current, self.retired)
            for role, key in listed
        ]

    def _key(self, role: KeyRole, algorithm: Algorithm) -> ExportableKey:
        used = [*self.current.get(role, ()), *self.stolen([role], retired=True)]
        if algorithm.is_slow_to_generate and any(key.algorithm == algorithm for key in used):
            raise InvalidInput(f"a simulation has one {algorithm} key for each role: rotate away")
        return simulation_key(algorithm, list(KeyRole).index(role))
