"""Whose signatures a document or a package needs. The one place where they are counted."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

from ota_core.crypto.algorithms import Family
from ota_core.errors import Rejected, RejectionCode
from ota_core.keys.pairs import PublicKey

SignatureCheck = Callable[[], None]
"""Returns if one signature is valid; otherwise raises `Rejected`."""


@dataclass(frozen=True)
class Quorum:
    """`threshold` of `keys` must sign. A key that is listed twice counts once."""

    family: Family | None  # None in plain TUF, where any keys count together
    keys: frozenset[PublicKey]
    threshold: int


def all_of(keys: Iterable[PublicKey]) -> list[Quorum]:
    """Quorums that need a signature from every one of `keys`."""
    distinct = set(keys)
    by_family = {
        family: frozenset(key for key in distinct if key.algorithm.family is family)
        for family in Family
    }
    return [Quorum(family, found, len(found)) for family, found in by_family.items() if found]


def require_quorums(quorums: Sequence[Quorum], offered: Mapping[PublicKey, SignatureCheck]) -> None:
    """Return only if every quorum is met by the signatures on offer: hybrid means both."""
    if not quorums:
        raise Rejected(RejectionCode.UNSUPPORTED_ALGORITHM, "no trusted key is of a usable family")
    shortfalls = [found for quorum in quorums if (found := _shortfall(quorum, offered))]
    if shortfalls:
        # A forgery says more about the sender than an omission does.
        forged = [found for found in shortfalls if found.code is RejectionCode.BAD_SIGNATURE]
        reported = forged or shortfalls
        raise Rejected(reported[0].code, "; ".join(found.detail for found in reported))


def _shortfall(quorum: Quorum, offered: Mapping[PublicKey, SignatureCheck]) -> Rejected | None:
    valid = set()  # of raw keys: one RSA key under two schemes is one signer
    failures = set()
    for key in quorum.keys & offered.keys():
        try:
            offered[key]()
        except Rejected as rejection:
            failures.add(rejection.detail)
        else:
            valid.add(key.raw)
    if len(valid) >= quorum.threshold:
        return None
    if failures:
        return Rejected(RejectionCode.BAD_SIGNATURE, "; ".join(sorted(failures)))
    names = " or ".join(sorted({key.algorithm.name for key in quorum.keys})) or "readable"
    detail = f"signed by {len(valid)} of the {quorum.threshold} trusted {names} key(s) needed"
    if quorum.family is Family.PQ:
        return Rejected(RejectionCode.PQ_SIGNATURE_MISSING, detail)
    return Rejected(RejectionCode.BAD_SIGNATURE, detail)
