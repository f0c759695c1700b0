"""Two replicas on one PostgreSQL and one MinIO: working at once, and with each part killed."""

import json
import threading
from collections import Counter
from contextlib import contextmanager

import psycopg
import pytest
from faults.cluster import Line, cluster_in, eventually, firmware
from faults.locks import holding_rows
from faults.wires import DOWN, UP

from oem_signer.api import ImageDetails, SupplierDelegation, SupplierDelegations
from ota_core import Unavailable
from ota_core.io.clock import wall_clock
from ota_core.uptane.issuing import issue_targets
from ota_core.uptane.layout import Role
from ota_core.uptane.tuf_keys import signers
from ota_service.messages.errors import NotFound
from pqota.clients.repository import RepositoryClient
from support import servers
from support.keys import suite_keys

LARGE = 1_500_000
HALF_WAY = 700_000


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cluster")
    with (
        servers.postgres_server(folder) as database,
        servers.minio_server(folder) as store,
        cluster_in(folder) as cluster,
    ):
        cluster.database, cluster.store, cluster.to_store = database, store, cluster.wire(store)
        reaching = {"PQOTA_S3_ENDPOINT": cluster.to_store.url, "PQOTA_DATABASE_URL": database.url}
        cluster.start(store.settings | reaching)  # both replicas race to make tables and bucket
        yield cluster


@pytest.fixture
def cluster(running):
    revive(running)
    return running


def revive(cluster):
    for each in (cluster.database, cluster.store, *cluster.services):
        if each.process.poll() is not None:
            each.start()


def rows(cluster, table, **where):
    return holding_rows(cluster.database.url, table, **where)


def named(cluster, replica):
    return cluster.replicas[int(replica.removeprefix("replica-"))]


def version_of(document):
    return json.loads(document)["signed"]["version"]


@contextmanager
def polling(line, meanwhile):
    """Each vehicle polls, and each replica is asked for its Timestamp. Yield all those served."""
    stop, served = threading.Event(), {}

    def drive(car):
        for _ in range(2000):
            car.updates()
            if stop.is_set():
                return

    def watch(source):
        latest = 0
        for _ in range(100_000):
            timestamp = line.fetch(source.client, Role.TIMESTAMP)
            assert version_of(timestamp) >= latest
            if version_of(timestamp) > latest:
                latest = version_of(timestamp)
                other = line.cluster.replicas[source is line.cluster.replicas[0]]
                line.resolve(other.client, timestamp, fetched)  # at once, and from its twin
            assert served.setdefault(latest, timestamp) == timestamp
            if stop.wait(0.005):
                return

    fetched = set()
    sources = (*line.cluster.replicas, line.cluster.edge)
    jobs = [*(meanwhile(drive, car) for car in line.fleet), *(meanwhile(watch, s) for s in sources)]
    try:
        yield served
    finally:
        stop.set()
        for job in jobs:
            job.result()


def test_ten_releases_at_once_all_land_while_vehicles_poll(cluster, meanwhile):
    line, together = Line(cluster, vehicles=2), threading.Barrier(10)

    def publish(release):
        together.wait()
        name = line.publish(release)
        if release == 10:
            line.operator.assign(line.name, [name], [])

    with polling(line, meanwhile) as served:
        for job in [meanwhile(publish, release) for release in range(1, 11)]:
            job.result()
        eventually(lambda: all(c.runs("brake") == firmware(10, 20_000) for c in line.fleet))
    assert len(served) > 1
    for timestamp in served.values():
        line.resolve(cluster.edge.client, timestamp)
    assert len(line.acknowledged) == 10
    line.check_serves_what_was_acknowledged()


def test_ten_suppliers_inside_both_replicas_at_one_instant_all_land(cluster, meanwhile):
    """The signer pushes one release at a time, so suppliers are what makes replicas contend."""
    line = Line(cluster, vehicles=2)
    keys = {f"maker{number}": suite_keys("ed25519", number) for number in range(10)}
    delegations = [
        SupplierDelegation(roles={name: [own[0].public.to_pem()]}, paths=[f"{name}-*"])
        for name, own in keys.items()
    ]
    signer = cluster.operator.signer
    signer.delegate(line.name, SupplierDelegations(delegations=delegations))
    uploads = []
    for number, (name, own) in enumerate(keys.items()):
        image, details = firmware(number, 1000), ImageDetails(hardware_id="brake", release=1)
        entry = signer.sign_package(line.name, f"{name}-1", details, [image])
        line.acknowledged[f"{name}-1"] = image
        signed = issue_targets(1, wall_clock(), [entry], signers(own), None)
        uploads.append(
            (cluster.replicas[number % 2].client.upload, f"{line.path}/roles/{name}", [signed])
        )

    with polling(line, meanwhile) as served:
        first = version_of(line.fetch(cluster.edge.client, Role.TIMESTAMP))
        with rows(cluster, "programs", id=line.name) as stuck:
            jobs = [meanwhile(*upload) for upload in uploads]
            assert Counter(stuck(10)) == {"replica-0": 5, "replica-1": 5}
        for job in jobs:
            job.result()
        eventually(lambda: first + 10 in served)
    for version, timestamp in served.items():
        assert len(line.resolve(cluster.edge.client, timestamp)) == version - first
    line.check_serves_what_was_acknowledged()
    line.roll_out("maker9-1")


def test_replicas_that_both_find_timestamp_due_renew_it_once(cluster, meanwhile):
    line = Line(cluster)
    line.roll_out(line.publish(1))
    before = line.fetch(cluster.edge.client, Role.TIMESTAMP)
    with psycopg.connect(cluster.database.url) as database:
        database.execute(
            "UPDATE metadata SET expires = expires - 20 * 86400 "
            "WHERE program = %s AND repository = 'image' AND role IN ('snapshot', 'timestamp')",
            [line.name],
        )
    with rows(cluster, "programs", id=line.name) as stuck:
        jobs = [meanwhile(line.fetch, each.client, Role.TIMESTAMP) for each in cluster.replicas]
        assert sorted(stuck(2)) == ["replica-0", "replica-1"]
    (renewed,) = {job.result() for job in jobs}
    assert version_of(renewed) == version_of(before) + 1
    assert line.fleet[0].updates() == []
    line.roll_out(line.publish(2))


def test_replicas_that_both_review_a_campaign_start_its_next_wave_once(cluster, meanwhile):
    line = Line(cluster, vehicles=3)
    start_campaign(line, line.publish(1))
    assert sorted(car.updates() for car in line.fleet) == [[], [], ["brake-1"]]
    with rows(cluster, "campaigns", program=line.name) as stuck:
        replicas = [RepositoryClient(each.client) for each in cluster.replicas]
        jobs = [meanwhile(each.campaign_status, line.name, "spring") for each in replicas]
        assert sorted(stuck(2)) == ["replica-0", "replica-1"]
    assert [job.result().wave for job in jobs] == [2, 2]
    finish_campaign(line, "brake-1")


def start_campaign(line, name):
    for car in line.fleet:
        car.updates()
    line.operator.start_campaign(line.name, {}, id="spring", images=[name], waves=[33, 66, 100])


def finish_campaign(line, name):
    repository = line.operator.repository
    for _ in range(3):
        for car in line.fleet:
            car.updates()
        status = repository.campaign_status(line.name, "spring")
    assert (status.state, +Counter(status.counts)) == ("complete", {"updated": 3})
    assert [car.runs("brake") for car in line.fleet] == [line.acknowledged[name]] * 3
    actions = Counter(
        entry.action for entry in line.operator.repository.all_audit_entries(line.name, 0)
    )
    assert (actions["wave-started"], actions["campaign-completed"]) == (2, 1)
    assert not [
        r
        for car in line.operator.repository.all_vehicles(line.name)
        for e in car.ecus
        for r in e.rejections
    ]
    line.check_serves_what_was_acknowledged()


@pytest.mark.parametrize("victim", ["repository", "database", "store", "signer"])
def test_a_kill_in_mid_publish(cluster, meanwhile, victim):
    line = Line(cluster)
    line.roll_out(line.publish(1))
    line.publish(2)  # acknowledged at the last moment
    if victim == "store":
        with cluster.to_store.holding(UP, HALF_WAY) as reached:
            job = meanwhile(line.publish, 3, LARGE)
            assert reached.wait(60)
            cluster.store.kill()
    elif victim == "signer":
        with cluster.balancer.holding(UP, HALF_WAY) as reached:
            job = meanwhile(line.publish, 3, LARGE)
            assert reached.wait(60)
            cluster.signer.kill()
    else:
        # The audit log is the last lock: all the metadata is written, and none is final.
        with rows(cluster, "audit_heads", program=line.name) as stuck:
            job = meanwhile(line.publish, 3, LARGE)
            (replica,) = stuck()
            (cluster.database if victim == "database" else named(cluster, replica)).kill()
    with pytest.raises(Unavailable, match=f"the (blob )?{victim} did not answer"):
        job.result()
    if victim == "repository":
        line.roll_out("brake-2")  # the other replica carries on alone
    revive(cluster)
    line.check_serves_what_was_acknowledged()
    line.roll_out(line.publish(3, LARGE))
    line.check_serves_what_was_acknowledged()


def test_a_release_whose_reply_was_lost_to_a_kill_can_be_published_again(cluster, meanwhile):
    line = Line(cluster)
    with rows(cluster, "audit_heads", program=line.name) as stuck:
        job = meanwhile(line.publish, 1)
        stuck()
        cluster.signer.kill()
    with pytest.raises(Unavailable):
        job.result()
    eventually(lambda: line.operator.repository.list_images(line.name).images)
    revive(cluster)
    line.roll_out(line.publish(1))
    line.check_serves_what_was_acknowledged()


def test_a_kill_of_the_edge_in_mid_publish(cluster, meanwhile):
    line = Line(cluster)
    line.roll_out(line.publish(1))
    with rows(cluster, "audit_heads", program=line.name) as stuck:
        job = meanwhile(line.publish, 2)
        stuck()
        assert list(line.resolve(cluster.edge.client)) == ["brake-1"]
        with pytest.raises(NotFound, match=r"no 3\.targets"):
            line.fetch(cluster.edge.client, Role.TARGETS, 3)
        cluster.edge.kill()
    job.result()
    revive(cluster)
    line.check_serves_what_was_acknowledged()
    line.roll_out("brake-2")


@pytest.mark.parametrize("victim", ["repository", "database", "store", "edge"])
def test_a_kill_in_mid_campaign(cluster, meanwhile, victim):
    line = Line(cluster, vehicles=3)
    start_campaign(line, name := line.publish(1, LARGE))
    repository = line.operator.repository
    members = repository.all_campaign_vehicles(line.name, "spring", None)
    waves = {member.vehicle: member.wave for member in members}
    first, second, _ = sorted(line.fleet, key=lambda car: waves[car.name])
    if victim in ("store", "edge"):
        with cluster.to_store.holding(DOWN, HALF_WAY) as reached:
            job = meanwhile(first.update)
            assert reached.wait(60)
            eventually(lambda: any(first.downloads.files.values()))
            getattr(cluster, victim).kill()
        struck, acknowledged = first, (1, 0)
    else:
        assert first.updates() == [name]
        assert repository.campaign_status(line.name, "spring").wave == 2
        with rows(cluster, "members", program=line.name) as stuck:
            job = meanwhile(second.update)  # its check-in is recording the offer
            (replica,) = stuck()
            (cluster.database if victim == "database" else named(cluster, replica)).kill()
        struck, acknowledged = second, (2, 1)
    result = job.result()
    assert (bool(result.failure), result.rejection, struck.runs("brake")) == (True, None, None)
    revive(cluster)
    status = repository.campaign_status(line.name, "spring")
    assert (status.state, status.wave, status.counts["updated"]) == ("running", *acknowledged)
    finish_campaign(line, name)
