import functools
from datetime import timedelta

import pytest
from cryptography.hazmat.primitives.kdf.scrypt import Scrypt
from pydantic import ValidationError

from oem_signer.api import Endorsements, RootChange, Rotation
from oem_signer.holders import Custody
from oem_signer.records.drafting import add_root
from ota_core.crypto.algorithms import Suite
from ota_core.errors import InvalidInput, Rejected
from ota_core.uptane.layout import KeyRole, MetadataName, Repository, Role
from ota_core.uptane.messages import Capabilities
from ota_core.uptane.trust import Trust
from ota_service.messages.errors import Conflict
from ota_service.messages.programs import NextKeys
from pqota.operator import holder
from support.cloud import PROGRAM, running_cloud

PASSPHRASE = "a long passphrase"


@pytest.fixture(autouse=True)
def cheap_passphrases(monkeypatch):
    monkeypatch.setattr(holder, "Scrypt", lambda salt, **given: Scrypt(salt, **given | {"n": 2}))


@pytest.fixture
def cloud(tmp_path):
    with running_cloud(tmp_path) as running:
        running.create()
        yield running


@functools.cache
def key(name, suite="ed25519+ml-dsa-44", program=PROGRAM):
    return holder.KeyFile.generate(name, program, Suite.parse(suite), PASSPHRASE)


def custody(*keys, threshold=2):
    return Custody(holders=[each.holder for each in keys], threshold=threshold)


def propose(cloud, **change):
    return cloud.signer.roots.propose_roots(PROGRAM, RootChange(**change))


def publish(cloud, proposal, *keys, **leave):
    signed = [each.endorse(proposal, PASSPHRASE) for each in keys]
    return cloud.signer.roots.publish_proposed(PROGRAM, Endorsements(endorsements=signed, **leave))


def served(cloud):
    return Trust.first(cloud.service.images.metadata(PROGRAM, MetadataName(Role.ROOT)))


def hand_over(cloud):
    a, b, c = map(key, "abc")
    assert publish(cloud, propose(cloud, custody=custody(a, b, c)), a, c).published
    return a, b, c


@pytest.mark.parametrize("order", [1, -1])
def test_one_holder_cannot_spoil_what_the_others_sign(cloud, order):
    a, b, c = hand_over(cloud)
    proposal = propose(cloud)
    good = [each.endorse(proposal, PASSPHRASE) for each in (a, b)]
    junk = {name: dict.fromkeys([*own, "f" * 64], "00") for name, own in good[0].signatures.items()}
    spoiler = c.endorse(proposal, PASSPHRASE).model_copy(update={"signatures": junk})
    unreadable = {name: dict.fromkeys(own, "no hex") for name, own in junk.items()}
    garbled = spoiler.model_copy(update={"signatures": unreadable})
    signed = Endorsements(endorsements=[garbled, spoiler, *good][::order])
    assert cloud.signer.roots.publish_proposed(PROGRAM, signed).published
    assert len(served(cloud).root.envelope.signatures) == 4


def test_two_of_three_sign_and_neither_one_nor_the_signer_can(cloud):
    first = served(cloud)
    a, b, _ = hand_over(cloud)
    quorums = first.after_root(served(cloud).root.data).authority(Role.ROOT).quorums
    assert [(each.threshold, len(each.keys)) for each in quorums] == [(2, 3), (2, 3)]
    assert not [role for role in cloud.vault.load(PROGRAM).private_keys if role.role is Role.ROOT]
    with pytest.raises(Conflict, match="holders sign"):
        cloud.signer.roots.rotate(PROGRAM, Rotation(reset_floors=True))

    proposal = propose(cloud, roles=[KeyRole.IMAGE_PACKAGE, KeyRole.IMAGE_TIMESTAMP])
    meanwhile = cloud.add_image("meanwhile")
    for keys in ([a], [a, a]):
        with pytest.raises(Rejected, match="1 of the 2"):
            publish(cloud, proposal, *keys, strand=True)
    assert served(cloud).root.version == 2
    assert publish(cloud, proposal, a, b).published
    (listed,) = cloud.service.images.listed(PROGRAM).images
    assert (listed.image, served(cloud).root.version) == (meanwhile.image, 3)
    assert listed.sha256 != meanwhile.sha256


def test_new_holders_need_a_quorum_of_the_old_and_of_their_own(cloud):
    a, b, _ = hand_over(cloud)
    d, e = key("d", "falcon-512"), key("e", "falcon-512")
    cloud.enrol("car")
    classical = cloud.report("car/brake", capabilities=Capabilities(algorithms=["ed25519"]))
    cloud.check_in("car", cloud.manifest("car", [cloud.report("car/gateway"), classical]))
    proposal = propose(cloud, custody=custody(d, e))
    for keys in ([a, b, d], [a, d, e]):
        with pytest.raises(Rejected):
            publish(cloud, proposal, *keys)
    report = publish(cloud, proposal, a, b, d, e)
    assert (report.published, [each.ecu for each in report.would_strand]) == (False, ["car/brake"])
    assert publish(cloud, proposal, a, b, d, e, strand=True).published


def test_a_stale_proposal_is_refused_and_blocks_nothing(cloud):
    a, b, _ = hand_over(cloud)
    earlier, later = propose(cloud), propose(cloud, roles=[KeyRole.DIRECTOR_TIME])
    with pytest.raises(Conflict, match="another proposal"):
        publish(cloud, earlier, a, b)
    cloud.link.next_keys(PROGRAM, NextKeys(suites={KeyRole.DIRECTOR_TIME: "ecdsa-p256"}))
    with pytest.raises(Conflict, match="no longer has the proposed keys"):
        publish(cloud, later, a, b)
    old = propose(cloud)
    cloud.now += timedelta(days=731)
    with pytest.raises(Rejected, match="expired"):
        publish(cloud, old, a, b)
    assert publish(cloud, propose(cloud), a, b).published


def test_expiry_warns_at_half_life_and_only_holders_renew_their_roots(cloud):
    a, b, _ = hand_over(cloud)

    def urgencies():
        found = cloud.link.expiry(PROGRAM).documents
        return [each.urgency for each in sorted(found, key=lambda each: each.name)]

    cloud.now += timedelta(days=89)
    assert urgencies() == ["fine", "fine", "fine"]
    cloud.now += timedelta(days=1)
    assert urgencies() == ["fine", "fine", "renew"]
    gauge = f'seconds_left{{document="image/targets",program="{PROGRAM}"}} 7.776e+06'
    assert gauge in cloud.client.send("GET", "/metrics").decode()
    cloud.now += timedelta(days=275)
    assert urgencies() == ["renew", "renew", "expired"]
    cloud.signer.programs.renew(PROGRAM)
    assert urgencies() == ["renew", "renew", "fine"]
    publish(cloud, propose(cloud), a, b)
    assert urgencies() == ["fine", "fine", "fine"]


def test_the_repository_too_refuses_a_root_that_has_expired(cloud):
    record = cloud.vault.load(PROGRAM)
    add_root(record, Repository.DIRECTOR, cloud.now - timedelta(days=731))
    with pytest.raises(Rejected, match="director Root 2: it expired"):
        cloud.link.publish(PROGRAM, record.publication)


def test_holders_that_could_not_work_are_refused(cloud):
    a, b = key("a"), key("b")
    for keys, problem in (
        ([a], "more than"),
        ([a, a], "twice"),
        ([a, key("d", "falcon-512")], "suite"),
    ):
        with pytest.raises(ValidationError, match=problem):
            custody(*keys)
    with pytest.raises(InvalidInput, match="another program"):
        propose(cloud, custody=custody(a, key("b", program="other")))
    proposal = propose(cloud, custody=custody(a, b))
    with pytest.raises(InvalidInput, match="holds no Root key"):
        key("c").endorse(proposal, PASSPHRASE)
    for file, passphrase in (
        (a, "not the passphrase"),
        (a.model_copy(update={"holder": b.holder}), PASSPHRASE),
    ):
        with pytest.raises(InvalidInput, match="passphrase is wrong"):
            file.endorse(proposal, passphrase)
