"""What the repository refuses of signers, suppliers and operators. No rule depends on the store."""

from datetime import timedelta

import pytest
from tuf.api.metadata import Delegations, SuccinctRoles, Targets

from cloud_repo.api import Enrolment, NewEcu, NewVehicle, Readmission, Registration, Revocation
from cloud_repo.images.suppliers import check_delegations
from oem_signer.api import Rotation
from ota_core import InvalidInput, Unavailable
from ota_core.uptane.delegations import to_tuf
from ota_core.uptane.enrolment import EnrolmentRequest, ProvisionedEcu
from ota_core.uptane.issuing import issue_targets
from ota_core.uptane.layout import KeyRole
from ota_core.uptane.metadata import parse
from ota_core.uptane.tuf_keys import signers
from ota_service.messages.errors import Conflict, NotFound
from ota_service.messages.programs import NewProgram, load_keys
from support.checks import rejected
from support.cloud import IDENTITY, PROGRAM, Supplier, delegation, running_cloud
from support.keys import suite_keys

GATEWAY_ALONE = Registration(ecus=[ProvisionedEcu(id="bus/1", hardware="gateway", primary=True)])


@pytest.fixture
def cloud(tmp_path):
    with running_cloud(tmp_path) as running:
        running.first = running.create()
        yield running


def publish_targets(cloud, version, delegations=()):
    keys = signers(load_keys(cloud.vault.load(PROGRAM).private_keys)[KeyRole.IMAGE_TARGETS])
    signed = issue_targets(version, cloud.now, [], keys, None, delegations).decode()
    cloud.service.images.publish(PROGRAM, cloud.first.model_copy(update={"image_targets": signed}))


def pems(holder):
    return [key.public.to_pem() for key in suite_keys(IDENTITY, holder)]


def test_a_program_starts_with_whole_chains_that_end_in_a_current_root(cloud):
    cloud.signer.roots.rotate(PROGRAM, Rotation(roles=[], suite="ml-dsa-44", identities=True))
    sound = cloud.vault.load(PROGRAM).publication
    assert cloud.service.registrar.register(PROGRAM, "bus", GATEWAY_ALONE).suite == "ml-dsa-44"
    cloud.service.programs.create(NewProgram(id="new", suite="ed25519"))
    with pytest.raises(Conflict, match="no Roots yet"):
        cloud.service.registrar.register("new", "bus", GATEWAY_ALONE)

    def publish(start):
        roots = {name: chain[start:] for name, chain in sound.roots.items()}
        cloud.service.images.publish("new", sound.model_copy(update={"roots": roots}))

    with pytest.raises(InvalidInput, match="starts at version 1"):
        publish(-1)
    with pytest.raises(InvalidInput, match="the first publication needs"):
        publish(2)
    cloud.now += timedelta(days=731)
    with rejected("expired", "Root"):
        publish(0)


def test_after_a_restore_versions_go_beyond_the_floor(cloud):
    acme, images = Supplier(cloud, "acme", 0), cloud.service.images
    cloud.delegate([delegation("*", acme)])
    with pytest.raises(NotFound, match="published nothing"):
        images.delegated(PROGRAM, "acme")
    with cloud.service.programs.writing(PROGRAM, exclusive=True) as program:
        program.row.version_floor = 10
    acme.version = parse(Targets, images.delegated(PROGRAM, "acme")).version - 1
    for publish in (acme.publish, lambda: publish_targets(cloud, 10)):
        with pytest.raises(Conflict, match="up to 10"):
            publish()
    assert acme.publish() == images.delegated(PROGRAM, "acme")
    publish_targets(cloud, 11)


def test_a_supplier_may_repeat_its_delegation_but_no_role_takes_a_top_level_name(cloud):
    acme, onward = Supplier(cloud, "acme", 0), delegation("*", Supplier(cloud, "bolt", 1))
    cloud.delegate([delegation("*", acme)])
    for _ in range(2):
        acme.publish(delegations=[onward])
    parsed = onward.parsed()
    parsed.roles["package"] = parsed.roles.pop("bolt")
    with pytest.raises(InvalidInput, match="name of a top-level role"):
        publish_targets(cloud, 9, [parsed])


@pytest.mark.parametrize("damage", [{"thresholds": {"pq": 9}}, {"multiRole": {"group": 0}}])
def test_a_delegation_that_no_vehicle_could_follow_is_refused(damage):
    listed = to_tuf([delegation("*", Supplier(None, "acme", 0)).parsed()])
    check_delegations(Targets(delegations=listed))
    listed.roles["acme"].unrecognized_fields["x-pqota"] |= damage
    with rejected("malformed"):
        check_delegations(Targets(delegations=listed))


def test_hashed_bins_are_refused():
    bins = Delegations({}, succinct_roles=SuccinctRoles([], 1, 4, "bin"))
    with pytest.raises(InvalidInput, match="hashed bin"):
        check_delegations(Targets(delegations=bins))


def test_a_factory_flashes_only_a_published_image_of_the_right_hardware(cloud):
    def enrol(hardware, runs):
        ecu = NewEcu(id="car/1", hardware=hardware, primary=True, public_keys=pems(0), runs=runs)
        cloud.service.registrar.enrol(
            PROGRAM, Enrolment(vehicles=[NewVehicle(id="car", ecus=[ecu])])
        )

    cloud.add_image("brake-1")
    with pytest.raises(InvalidInput, match="not an image for 'door'"):
        enrol("door", "brake-1")
    with pytest.raises(NotFound, match="no image is published"):
        enrol("brake", "brake-2")
    enrol("brake", "brake-1")
    assert cloud.service.inventory.status(PROGRAM, "car").ecus[0].assigned == "brake-1"


def test_a_lost_package_is_not_served_and_blocks_no_other(cloud, tmp_path):
    target = cloud.add_image("brake-1")
    (blob,) = tmp_path.glob(f"blobs/**/*{target.sha256}")
    blob.write_bytes(b"")
    with pytest.raises(Unavailable, match="has lost"):
        cloud.service.images.package(PROGRAM, target.file_name, None)
    cloud.add_image("brake-2", release=2)
    assert len(cloud.service.images.listed(PROGRAM).images) == 2


def test_only_new_keys_start_a_readmitted_ecus_counter_afresh(cloud):
    registrar = cloud.service.registrar
    cloud.enrol("car")
    cloud.check_in("car", first := cloud.manifest("car"))
    with pytest.raises(NotFound, match="has no ECU 'car/door'"):
        registrar.readmit(PROGRAM, "car", Readmission(ecus=["car/door"]))

    def readmit(first_holder):
        holders = {name: first_holder + n for n, name in enumerate(cloud.identities)}
        cloud.identities = {name: suite_keys(IDENTITY, n) for name, n in holders.items()}
        token = registrar.readmit(PROGRAM, "car", Readmission(ecus=list(holders))).token
        keys = {name: pems(n) for name, n in holders.items()}
        registrar.activate(PROGRAM, "car", EnrolmentRequest(token=token, public_keys=keys))

    readmit(0)
    with rejected("replayed"):
        cloud.check_in("car", first)
    readmit(2)
    cloud.counter = 0
    cloud.check_in("car")


def test_a_revocation_strands_neither_hybrid_nor_keyless_ecus_and_a_dry_run_does_nothing(cloud):
    registrar = cloud.service.registrar
    cloud.enrol("car")
    registrar.register(PROGRAM, "bus", GATEWAY_ALONE)
    for dry_run in (True, False):
        report = registrar.revoke_classical_identities(PROGRAM, Revocation(dry_run=dry_run))
        assert (report.published, report.would_strand) == (not dry_run, [])
