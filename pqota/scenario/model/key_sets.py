"""The words with which scenarios and commands name roles' keys."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping

from ota_core.crypto.algorithms import Suite
from ota_core.errors import InvalidInput, suggest
from ota_core.uptane.layout import OFFLINE_ROLES, ONLINE_ROLES, KeyRole, Repository, Role

IDENTITY = "identity"
"""The ECUs' own keys, which are no repository's."""
CLASSICAL = "classical"
"""What a quantum attacker holds: the classical key of every role, past and present."""


def _of(repository: Repository) -> frozenset[KeyRole]:
    """What it takes to publish there. The Root and package keys are named apart."""
    apart = (Role.ROOT, Role.PACKAGE)
    return frozenset(k for k in KeyRole if k.repository is repository and k.role not in apart)


KEY_SETS: dict[str, frozenset[KeyRole]] = {
    "all": frozenset(KeyRole),
    "online": ONLINE_ROLES,
    "offline": OFFLINE_ROLES,
    **{repository.value: _of(repository) for repository in Repository},
    **{role.value: frozenset(each for each in KeyRole if each.role is role) for role in Role},
    **{each.value: frozenset([each]) for each in KeyRole},
}


def roles_named(words: Iterable[str]) -> list[KeyRole]:
    roles: set[KeyRole] = set()
    for word in (word.strip().lower() for word in words):
        if word not in (known := [*KEY_SETS, IDENTITY]):
            raise InvalidInput(f"unknown keys {word!r}; {suggest(word, known)}")
        roles |= KEY_SETS.get(word, set())
    return sorted(roles)


def words_for(roles: Collection[str]) -> list[str]:
    """`timestamp` where both repositories' are meant, and `image/timestamp` where one is."""
    words = (
        KeyRole(name).role.value
        if name in set(KeyRole) and KEY_SETS[KeyRole(name).role].issubset(roles)
        else str(name)
        for name in roles
    )
    return list(dict.fromkeys(words))


def describe_suites(suites: Mapping[str, Suite]) -> str:
    """The suite that most roles have and, in brackets, the roles that have another."""
    usual, *others = (suite for suite, _ in Counter(suites.values()).most_common())
    exceptions = "; ".join(
        f"{', '.join(words_for([role for role in suites if suites[role] == other]))}: {other}"
        for other in others
    )
    return f"{usual} ({exceptions})" if others else str(usual)
