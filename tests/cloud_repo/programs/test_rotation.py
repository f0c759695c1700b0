"""Keys being replaced, with the real agent following."""

import json
from contextlib import contextmanager
from datetime import timedelta

import pytest

from cloud_repo.api import Readmission, Revocation
from oem_signer.api import Rotation
from ota_core import InvalidInput, Unavailable
from ota_core.crypto.algorithms import algorithm_named
from ota_core.uptane.enrolment import EnrolmentRequest
from ota_core.uptane.identity import fingerprint
from ota_core.uptane.layout import ONLINE_ROLES, KeyRole, Repository
from ota_core.uptane.messages import Succession
from ota_service.messages.errors import Conflict
from support.car import LEVELS
from support.checks import rejected
from support.cloud import PROGRAM
from support.enrolled import ecus, enrolled_car
from support.keys import suite_keys
from vehicle_client.ports import Response

HYBRID = "ed25519+ml-dsa-44"
CLASSICAL = [algorithm_named("ed25519")]


def rotate(cloud, roles=KeyRole, **options):
    return cloud.signer.roots.rotate(PROGRAM, Rotation(roles=list(roles), **options))


def successions(car):
    return len(json.loads(car.ecu("gateway").report())["signed"]["successions"])


@pytest.mark.parametrize("roles", [ONLINE_ROLES, [KeyRole.IMAGE_PACKAGE], KeyRole])
def test_a_pending_release_installs_under_new_keys(cloud, roles):
    with enrolled_car(cloud) as car:
        before = cloud.service.programs.online_keys(PROGRAM).public_keys
        assert rotate(cloud, roles, suite="falcon-512").published
        assert (car.update().rejection, car.runs("brake")) == (None, b"firmware")
    after = cloud.service.programs.online_keys(PROGRAM).public_keys
    assert {role for role in after if after[role] != before[role]} == ONLINE_ROLES & set(roles)


@pytest.mark.parametrize(
    ("algorithms", "limit", "suite", "code"),
    [
        (CLASSICAL, None, HYBRID, None),
        (CLASSICAL, None, "ml-dsa-44", "unsupported-algorithm"),
        ([*CLASSICAL, algorithm_named("falcon-512")], None, HYBRID, "unsupported-algorithm"),
        (CLASSICAL, 8000, HYBRID, "too-large"),
    ],
)
def test_the_dry_run_foretells_what_the_vehicle_does(cloud, algorithms, limit, suite, code):
    with enrolled_car(cloud, algorithms) as car:
        car.metadata_limit = limit
        car.update()
        published = cloud.vault.load(PROGRAM).publication
        report = rotate(cloud, suite=suite, dry_run=True)
        assert {each.reason.split(":")[0] for each in report.would_strand} == {code} - {None}
        assert len(report.would_strand) == (3 if code else 0)
        if code:
            assert not rotate(cloud, suite=suite).published
        assert (cloud.vault.load(PROGRAM).publication, car.update().rejection) == (published, None)
        assert rotate(cloud, suite=suite, strand=True).published
        rejection = car.update().rejection
        assert (rejection and rejection.code) == code


def test_an_ecu_that_gains_an_algorithm_keeps_roots_that_it_cannot_read(cloud):
    with enrolled_car(cloud, CLASSICAL) as car:
        rotate(cloud, suite="ed25519+falcon-512")
        rotate(cloud, suite=HYBRID)
        assert car.update().rejection is None
        car.algorithms = [*CLASSICAL, algorithm_named("ml-dsa-44")]
        assert car.update().rejection is None


def test_a_rotation_that_was_saved_but_not_pushed_is_finished(cloud, monkeypatch):
    with enrolled_car(cloud) as car:
        pushes = iter([cloud.link.publish])

        def publish(*arguments):
            if (push := next(pushes, None)) is None:
                raise Unavailable("cut off")
            push(*arguments)

        with monkeypatch.context() as patch:
            patch.setattr(cloud.link, "publish", publish)
            with pytest.raises(Unavailable):
                rotate(cloud)
        assert car.update().rejection is None
        rotate(cloud, suite="ecdsa-p256", dry_run=True)
        assert car.update().rejection is None
        assert car.ecu("brake").state.root_versions[Repository.IMAGE] == 2


def test_new_identities_survive_an_acknowledgement_from_the_path(cloud):
    with enrolled_car(cloud) as car:
        honest = car.transport

        class Swallower:
            @contextmanager
            def request(self, path, body=None, offset=0):
                if path.endswith("/manifest"):
                    yield Response(204, {}, iter(()))
                else:
                    with honest.request(path, body, offset) as response:
                        yield response

        car.transport = Swallower()
        for suite in (HYBRID, "ml-dsa-44"):
            rotate(cloud, [], suite=suite, identities=True)
            car.update()
        assert (successions(car), ecus(cloud)["gateway"].identity) == (2, "ed25519")
        car.transport = honest
        assert car.update().failure is None
        assert {ecu.identity for ecu in ecus(cloud).values()} == {"ml-dsa-44"}
        assert successions(car) == 0


@pytest.mark.parametrize("signed_by", ["old", "new", "both"])
def test_a_change_of_keys_needs_the_old_and_the_new(cloud, signed_by):
    cloud.enrol("van")
    old, new = cloud.identities["van/brake"], suite_keys("ml-dsa-44", 9)
    succession = Succession(
        ecu="van/brake",
        previous=fingerprint(key.public for key in old),
        public_keys=[key.public.to_pem() for key in new],
    )
    signed = json.loads(succession.seal({"old": old, "new": new, "both": old + new}[signed_by]))
    reports = [cloud.report("van/gateway"), cloud.report("van/brake", new, successions=[signed])]
    if signed_by == "both":
        cloud.check_in("van", cloud.manifest("van", reports))
    with rejected("bad-signature" if signed_by == "new" else "pq-signature-missing"):
        # With both, it is the old keys that no longer count.
        cloud.check_in("van", None if signed_by == "both" else cloud.manifest("van", reports))


def test_a_revoked_identity_needs_a_token_that_works_once(cloud):
    registrar = cloud.service.registrar
    with enrolled_car(cloud) as car:
        rotate(cloud, [], suite="ml-dsa-44", identities=True)
        refused = registrar.revoke_classical_identities(PROGRAM, Revocation())
        assert (refused.published, len(refused.would_strand)) == (False, 3)
        registrar.revoke_classical_identities(PROGRAM, Revocation(strand=True))
        assert ("revoked" in car.update().failure, car.runs("brake")) == (True, None)

        token = registrar.readmit(PROGRAM, "car", Readmission(ecus=list(LEVELS))).token
        own = {name: [key.public.to_pem() for key in car.ecu(name).identity] for name in LEVELS}

        def enrol(suite=None):
            other = {"brake": [suite_keys(suite, 5)[0].public.to_pem()]} if suite else {}
            request = EnrolmentRequest(token=token, public_keys=own | other)
            registrar.activate(PROGRAM, "car", request)

        with pytest.raises(InvalidInput, match="revoked"):
            enrol("ed25519")
        enrol()
        with pytest.raises(Conflict, match="used already"):
            enrol("ml-dsa-44")
        assert (car.update().failure, car.runs("brake")) == (None, b"firmware")


def test_a_silent_vehicle_becomes_overdue(cloud):
    with enrolled_car(cloud) as car:
        car.update()
    for days, overdue in ((3, False), (1, True)):
        cloud.now += timedelta(days=days)
        assert cloud.service.inventory.status(PROGRAM, "car").overdue == overdue


def test_keys_that_a_dry_run_made_are_never_used(cloud):
    cloud.enrol("van")
    rotate(cloud, ONLINE_ROLES, dry_run=True)
    with cloud.service.programs.reading(PROGRAM) as program:
        (exposed,) = program.keys(KeyRole.DIRECTOR_TIME, waiting=True)
    rotate(cloud, ONLINE_ROLES)
    with cloud.service.programs.reading(PROGRAM) as program:
        (live,) = program.keys(KeyRole.DIRECTOR_TIME)
    assert live.public != exposed.public


def test_ecus_are_never_asked_for_keys_that_are_revoked(cloud):
    cloud.service.registrar.revoke_classical_identities(PROGRAM, Revocation())
    with pytest.raises(Conflict, match="revoked"):
        rotate(cloud, [], suite="ed25519", identities=True, strand=True)
