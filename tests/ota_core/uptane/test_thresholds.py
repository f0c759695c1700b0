"""Who must sign, for a verifier that knows all algorithms or only some."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ota_core import Rejected
from ota_core.crypto.algorithms import ALGORITHMS, Family, algorithm_named
from ota_core.uptane.envelope import seal
from ota_core.uptane.layout import KeyRole, Role
from ota_core.uptane.trust import Trust
from ota_core.uptane.tuf_keys import ListedKey, key_id, signers
from support.backend import IMAGE, Backend, resigned
from support.checks import rejected
from support.keys import key

CLASSICAL_ONLY = [entry for entry in ALGORITHMS if entry.family is Family.CLASSICAL]
EC1, EC2 = ("ecdsa-p256", 1), ("ecdsa-p256", 2)
PQ1, PQ2 = ("falcon-512", 1), ("falcon-512", 2)


@pytest.fixture(scope="module")
def backend():
    return Backend("ed25519")


def trust_with(backend, keys, thresholds, algorithms=ALGORITHMS):
    """A Root whose Timestamp role has these key entries, by id."""

    def edit(root):
        root["keys"] |= keys
        root["roles"]["timestamp"] = {
            "keyids": list(keys),
            "threshold": sum(thresholds.values()),
            "x-pqota": {"thresholds": thresholds},
        }

    root = resigned(backend.first_roots()[IMAGE], backend.signers(IMAGE, Role.ROOT), edit)
    return Trust.first(root, algorithms)


def entries(*holders):
    listed = [ListedKey.of(key(*holder).public) for holder in holders]
    return {entry.keyid: entry.to_dict() for entry in listed}


def check(backend, trust, signing_keys):
    signed = json.loads(backend.files[backend.path(IMAGE, Role.TIMESTAMP)])["signed"]
    return trust.timestamp(seal(signed, signing_keys), None, backend.now)


@pytest.mark.parametrize(
    ("thresholds", "signed_by", "algorithms", "code"),
    [
        ({"classical": 1, "pq": 1}, [EC1, PQ2], ALGORITHMS, None),
        ({"classical": 1, "pq": 1}, [EC1, EC2], ALGORITHMS, "pq-signature-missing"),
        ({"classical": 1, "pq": 1}, [PQ1, PQ2], ALGORITHMS, "bad-signature"),
        ({"classical": 1, "pq": 1}, [], ALGORITHMS, "bad-signature"),
        ({"classical": 2, "pq": 1}, [EC1, EC2, PQ1], ALGORITHMS, None),
        ({"classical": 2, "pq": 1}, [EC1, PQ1, PQ2], ALGORITHMS, "bad-signature"),
        ({"classical": 1, "pq": 1}, [EC1], CLASSICAL_ONLY, None),
        ({"classical": 1, "pq": 1}, [PQ1], CLASSICAL_ONLY, "bad-signature"),
        ({"pq": 1}, [PQ1], CLASSICAL_ONLY, "unsupported-algorithm"),
        ({"pq": 1}, [EC1], ALGORITHMS, "pq-signature-missing"),
        ({"classical": 0, "pq": 1}, [PQ1], CLASSICAL_ONLY, "malformed"),
        (
            {"classical": 1, "pq": 1},
            [EC1, PQ1],
            [*CLASSICAL_ONLY, algorithm_named("ml-dsa-44")],
            "unsupported-algorithm",
        ),
    ],
)
def test_each_enforced_family_meets_its_own_threshold(
    backend, thresholds, signed_by, algorithms, code
):
    trust = trust_with(backend, entries(EC1, EC2, PQ1, PQ2), thresholds, algorithms)
    signing_keys = signers(key(*holder) for holder in signed_by)
    if code is None:
        assert check(backend, trust, signing_keys).version == 1
    else:
        with rejected(code):
            check(backend, trust, signing_keys)


def test_one_key_under_two_ids_counts_once(backend):
    (entry,) = entries(EC1).values()
    respelt = entry | {"keyval": {"public": entry["keyval"]["public"] + "\n"}}
    trust = trust_with(backend, {"first": entry, "second": respelt}, {"classical": 2})
    with rejected("bad-signature", "1 of the 2"):
        check(backend, trust, {"first": key(*EC1), "second": key(*EC1)})


def test_the_trusted_key_picks_the_algorithm(backend):
    trust = trust_with(backend, entries(PQ1), {"pq": 1})
    with rejected("bad-signature", "falcon-512"):
        check(backend, trust, {key_id(key(*PQ1).public): key("ed25519")})


def test_a_key_type_from_the_future_matters_only_to_ecus_that_enforce_its_family(backend):
    future = {"keytype": "fn-dsa", "scheme": "fn-dsa-512/1", "keyval": {"raw": [1]}}
    keys = entries(EC1) | {"future": future | {"x-pqota": {"family": "pq"}}}
    thresholds, signing_keys = {"classical": 1, "pq": 1}, signers([key(*EC1)])
    assert check(backend, trust_with(backend, keys, thresholds, CLASSICAL_ONLY), signing_keys)
    with rejected("unsupported-algorithm", "fn-dsa"):
        check(backend, trust_with(backend, keys, thresholds), signing_keys)


@pytest.mark.parametrize(
    "data",
    [
        b"",
        b"[]",
        b"\xff",
        b"[" * 100_000,
        b'{"signed": {}, "signed": {}, "signatures": []}',
        b'{"signed": {"version": 1.5}, "signatures": []}',
        b'{"signed": {"a": "\\ud800"}, "signatures": []}',
        b'{"signed": {}, "signatures": [{"keyid": [], "sig": "00"}]}',
        b'{"signed": {}, "signatures": [{"keyid": "a", "sig": 7}]}',
    ],
    ids=lambda data: repr(data[:40]),
)
def test_unreadable_metadata_is_malformed(backend, data):
    with rejected("malformed"):
        Trust.first(backend.first_roots()[IMAGE]).timestamp(data, None, backend.now)


def places(value, place=()):
    yield place
    if isinstance(value, dict | list):
        for name in value if isinstance(value, dict) else range(len(value)):
            yield from places(value[name], (*place, name))


JSON_VALUES = st.sampled_from([None, True, -1, 0, 2**70, "", "x", [], [[]], {}, {"a": {}}])


@given(data=st.data(), value=JSON_VALUES)
def test_a_validly_signed_but_odd_root_never_crashes_a_verifier(backend, data, value):
    first = backend.first_roots()[IMAGE]
    *parents, last = data.draw(st.sampled_from(list(places(json.loads(first)["signed"]))[1:]))

    def edit(root):
        root["version"] = 2
        for name in parents:
            root = root[name]
        root[last] = value

    trust = Trust.first(first)
    try:
        following = trust.after_root(resigned(first, backend.signers(IMAGE, Role.ROOT), edit))
        for role in (role.role for role in KeyRole if role.repository is IMAGE):
            following.has_other_keys(role, trust)
            following.authority(role)
    except Rejected:
        return
    assert following.root.version == 2
