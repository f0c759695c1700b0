"""A signer, replicas of the repository and an edge, each a real process that can be killed."""

import hashlib
import random
import secrets
import sys
import time
from contextlib import ExitStack, closing, contextmanager

from faults.wires import Wire
from tuf.api.metadata import Targets

from cloud_repo.api import Assignment
from oem_signer.api import ImageDetails
from ota_core.io.clock import wall_clock
from ota_core.io.http import Connections
from ota_core.uptane.layout import MetadataName, Repository, Role, TargetName
from ota_core.uptane.routes import Routes
from ota_core.uptane.targets import entries
from ota_core.uptane.trust import Trust
from ota_service.client.service import ServiceClient
from pqota.operator.tasks import Operator
from support.command import environment
from support.fleet import Vehicle
from support.servers import Server, answering, reserved_port
from vehicle_client.uplink.http_transport import HttpTransport


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)


class Cluster:
    def __init__(self, folder, stack):
        self.folder, self._keep, self.token = folder, stack.enter_context, secrets.token_hex(16)
        self.connections = self._keep(Connections())

    def service(self, name, module, settings, disk=None):
        """It has `client`, `port` and `data`, and is yet to be started."""
        port, data = self._keep(reserved_port()), (disk.path if disk else self.folder) / name
        variables = environment(
            PQOTA_BIND=f"127.0.0.1:{port}",
            PQOTA_DATA_DIR=str(data),
            PQOTA_TOKEN=self.token,
            PGAPPNAME=name,
            **{"TMPDIR": str(self.folder)} | settings,
        )
        command = [*(disk.entering() if disk else ()), sys.executable, "-P", "-m", module]
        log, is_ready = self.folder / f"{name}.log", answering(port, "/healthz")
        server = self._keep(Server(command, log, is_ready, env=variables))
        server.client = self.client(name, f"http://127.0.0.1:{port}")
        server.port, server.data = port, data
        return server

    def client(self, name, url):
        return self._keep(closing(ServiceClient(name, url, self.token)))

    def wire(self, *servers):
        return self._keep(closing(Wire([each.port for each in servers])))

    def start(self, storage, replicas=2, repository_disk=None, signer_disk=None):
        self.replicas = [
            self.service(f"replica-{number}", "cloud_repo", storage, repository_disk)
            for number in range(replicas)
        ]
        self.balancer = self.wire(*self.replicas)
        link = {"PQOTA_REPOSITORY_URL": self.balancer.url, "PQOTA_REPOSITORY_TOKEN": self.token}
        self.signer = self.service("signer", "oem_signer", link, signer_disk)
        self.edge = self.service("edge", "edge_node", {"PQOTA_UPSTREAM_URL": self.balancer.url})
        self.services = [*self.replicas, self.signer, self.edge]
        start_together(self.services)
        self.operator = Operator(
            self.signer.client, self.client("repository", self.balancer.url), None, None
        )


def start_together(servers):
    for each in servers:
        each.launch()
    for each in servers:
        each.await_ready()


@contextmanager
def cluster_in(folder):
    with ExitStack() as stack:
        yield Cluster(folder, stack)
    lines = (line for log in folder.glob("*.log") for line in log.read_text().splitlines())
    # A reply that has begun can only be broken off, which is logged in the same way.
    assert [line for line in lines if "request crashed" in line and "Unavailable" not in line] == []


class Line:
    """A program of its own. It remembers each release that was acknowledged."""

    def __init__(self, cluster, vehicles=1):
        self.cluster, self.operator = cluster, cluster.operator
        self.name, self.acknowledged = f"line-{secrets.token_hex(4)}", {}
        self.path = f"/v1/programs/{self.name}"
        self.operator.create_program(self.name, None)
        self.fleet = [self.enrol(f"car-{number}") for number in range(vehicles)]

    def enrol(self, name):
        transport = HttpTransport(self.cluster.connections, self.cluster.edge.client.url)
        return Vehicle(self.operator.repository, self.name, name, transport)

    def publish(self, release, size=20_000):
        name, image = f"brake-{release}", firmware(release, size)
        details = ImageDetails(hardware_id="brake", release=release)
        self.operator.signer.add_image(self.name, name, details, [image])
        self.acknowledged[name] = image
        return name

    def roll_out(self, name):
        self.operator.repository.assign(self.name, Assignment(images=[name], vehicles=None))
        for car in self.fleet:
            assert car.updates() == [name]
            assert car.runs("brake") == self.acknowledged[name]

    def fetch(self, source, role, version=None):
        name = MetadataName(role, version)
        return source.send("GET", Routes(self.name, "").metadata(Repository.IMAGE, name))

    def resolve(self, source, timestamp=None, known=None):
        """Verify all that a Timestamp leads to, packages included. Return the images' hashes."""
        trust, now, images = Trust.first(self.fetch(source, Role.ROOT, 1)), wall_clock(), {}
        known = set() if known is None else known
        timestamp = timestamp or self.fetch(source, Role.TIMESTAMP)
        listed = trust.timestamp(timestamp, None, now).signed.snapshot_meta
        data = self.fetch(source, Role.SNAPSHOT, listed.version)
        meta = trust.snapshot(data, listed, None, now).signed.meta

        def load(role, authority=None) -> Targets:
            pinned = meta[f"{role}.json"]
            data = self.fetch(source, role, pinned.version)
            return trust.targets(data, pinned, None, now, authority).signed

        files = [top := load(Role.TARGETS)]
        for name, role in top.delegations.roles.items() if top.delegations else ():
            if f"{name}.json" in meta:
                files.append(load(name, trust.delegated_authority(role, top.delegations)))
        for target in (each for file in files for each in entries(file)):
            path = Routes(self.name, "").target(TargetName(target.sha256, target.image.name))
            if path not in known:
                assert hashlib.sha256(source.send("GET", path)).hexdigest() == target.sha256
                known.add(path)
            images[target.image.name] = target.image.sha256
        return images

    def check_serves_what_was_acknowledged(self):
        """No more and no less, from each replica and from the edge."""
        wanted = {n: hashlib.sha256(image).hexdigest() for n, image in self.acknowledged.items()}
        for source in (*self.cluster.replicas, self.cluster.edge):
            assert self.resolve(source.client) == wanted
        log = list(self.operator.repository.all_audit_entries(self.name, 0))
        assert [entry.number for entry in log] == list(range(1, len(log) + 1))
        for name in wanted:
            assert sum(f"lists {name} (" in entry.detail for entry in log) == 1


def firmware(release, size):
    return random.Random(release).randbytes(size)
