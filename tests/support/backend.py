"""Both repositories in memory, as a `Transport`, for a test to corrupt in one line."""

import json
import tempfile
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from ota_core.crypto.algorithms import Suite
from ota_core.keys.generation import generate_keys
from ota_core.package.signing import write_package
from ota_core.uptane import issuing
from ota_core.uptane.envelope import Envelope, seal
from ota_core.uptane.layout import KeyRole, MetadataName, Repository, Role
from ota_core.uptane.messages import (
    EcuReport,
    Receipt,
    TimeAttestation,
    VehicleManifest,
    report_digest,
)
from ota_core.uptane.routes import Routes
from ota_core.uptane.targets import Target
from ota_core.uptane.tuf_keys import signers
from vehicle_client.ports import Response

DIRECTOR, IMAGE = Repository.DIRECTOR, Repository.IMAGE
HYBRID = "ecdsa-p256+ml-dsa-44"


class Backend:
    def __init__(self, suite=HYBRID, vehicle="car"):
        self.suite = suite
        self.routes = Routes("line", vehicle)
        self.now = datetime(2031, 1, 1, tzinfo=UTC)
        self.keys = {role: self.new_keys() for role in KeyRole}
        self.files = {}  # by path: bytes, or a function that gives the chunks
        self.listed = {DIRECTOR: {}, IMAGE: {}}
        self.delegations = []  # from Image Targets
        self.delegated = {}  # by role, as Snapshot lists each
        self.versions = dict.fromkeys(Repository, 0)
        self.root_versions = dict.fromkeys(Repository, 0)
        self.epochs = dict.fromkeys(Repository, 0)
        self.requests = []
        self.manifests = []
        for repository in Repository:
            self.publish_root(repository)
            self.publish(repository)

    def new_keys(self, suite=None):
        return generate_keys(Suite.parse(suite or self.suite))

    def signers(self, repository, role):
        return signers(self.keys[KeyRole.of(repository, role)])

    def path(self, repository, role, version=None):
        if version is None and role is not Role.TIMESTAMP:
            version = (self.root_versions if role is Role.ROOT else self.versions)[repository]
        return self.routes.metadata(repository, MetadataName(role, version))

    def first_roots(self):
        return {name: self.files[self.path(name, Role.ROOT, 1)] for name in Repository}

    def latest_metadata(self):
        return {
            name: {
                f"{role}.json": self.files[self.path(name, role)].decode()
                for role in (Role.ROOT, Role.TARGETS, Role.SNAPSHOT, Role.TIMESTAMP)
            }
            for name in Repository
        }

    def publish_root(self, repository, also_signed_by=()):
        self.root_versions[repository] += 1
        listed = {
            role.role: [key.public for key in keys]
            for role, keys in self.keys.items()
            if role.repository is repository
        }
        keys = self.signers(repository, Role.ROOT) | signers(also_signed_by)
        version, epoch = self.root_versions[repository], self.epochs[repository]
        root = issuing.issue_root(version, self.now, listed, keys, epoch)
        self.files[self.path(repository, Role.ROOT)] = root

    def rotate(self, role, suite=None):
        old_root_keys = self.keys[KeyRole.of(role.repository, Role.ROOT)]
        self.keys[role] = self.new_keys(suite)
        self.publish_root(role.repository, also_signed_by=old_root_keys)

    def publish(self, repository, **edits):
        """New Targets, Snapshot and Timestamp. `targets=function` changes one before signing."""
        self.versions[repository] += 1
        version = self.versions[repository]
        vehicle = self.routes.vehicle if repository is DIRECTOR else None
        content = self.listed[repository].values()
        delegations, delegated = ((), {}) if vehicle else (self.delegations, self.delegated)
        for role, issue in (
            (Role.TARGETS, partial(issuing.issue_targets, delegations=delegations)),
            (Role.SNAPSHOT, partial(issuing.issue_snapshot, delegated=delegated)),
            (Role.TIMESTAMP, issuing.issue_timestamp),
        ):
            keys = self.signers(repository, role)
            data = issue(version, self.now, content, keys, vehicle)
            if edit := edits.get(role):
                data = resigned(data, keys, edit)
            self.files[self.path(repository, role)] = data
            content = issuing.pin(version, data)

    def publish_delegated(self, role, keys, targets, delegations=()):
        version = self.delegated[role].version + 1 if role in self.delegated else 1
        data = issuing.issue_targets(version, self.now, targets, signers(keys), None, delegations)
        self.files[self.path(IMAGE, role, version)] = data
        self.delegated[role] = issuing.pin(version, data)

    def add_package(self, name, image, hardware, release, keys=None, **options):
        with tempfile.TemporaryDirectory() as folder:
            source, package = Path(folder, "image"), Path(folder, "package")
            source.write_bytes(image)
            keys = keys or self.keys[KeyRole.IMAGE_PACKAGE]
            write_package(source, package, keys, hardware_id=hardware, release=release, **options)
            data = package.read_bytes()
            target = Target.of_package(name, package)
        self.files[self.routes.target(target.file_name)] = data
        return target

    def release(self, *assignments, together=True):
        """List each `(target, ecu)` in both repositories. An ECU is named for its hardware."""
        for target, ecu in assignments:
            self.listed[IMAGE][target.image.name] = target
            self.direct(target, ecu, f"group-{self.versions[DIRECTOR]}" if together else None)
        self.publish(IMAGE)
        self.publish(DIRECTOR)

    def direct(self, target, ecu, group=None):
        kept = {name: old for name, old in self.listed[DIRECTOR].items() if ecu not in old.ecus}
        self.listed[DIRECTOR] = kept | {target.image.name: target.for_ecus({ecu: ecu}, group)}

    def attest(self, nonces):
        attestation = TimeAttestation(time=self.now, nonces=nonces, receipts=True)
        return attestation.seal(self.keys[KeyRole.DIRECTOR_TIME])

    def receipt(self, keys=None):
        receipt = Receipt(reports=list(map(report_digest, self.last_manifest().report_envelopes())))
        return receipt.seal(keys or self.keys[KeyRole.DIRECTOR_TIME])

    def last_manifest(self):
        return VehicleManifest.read_unverified(Envelope.parse(self.manifests[-1]))

    def reported_rejections(self):
        reports = [r["signed"] for m in self.manifests for r in json.loads(m)["signed"]["reports"]]
        return [report["rejection"]["code"] for report in reports if report["rejection"]]

    def last_reports(self):
        reports = map(EcuReport.read_unverified, self.last_manifest().report_envelopes())
        return {report.ecu: report for report in reports}

    @contextmanager
    def request(self, path, body=None, offset=0):
        self.requests.append(path)
        if path == self.routes.time:
            yield Response(200, {}, iter([self.attest(json.loads(body)["nonces"])]))
        elif path == self.routes.manifest:
            self.manifests.append(body)
            wanted = json.loads(body)["signed"].get("wants_receipt")
            yield Response(200 if wanted else 204, {}, iter([self.receipt()] if wanted else []))
        elif (content := self.files.get(path)) is None:
            yield Response(404, {}, iter([]))
        elif offset:
            yield Response(206, {"Content-Range": f"bytes {offset}-"}, iter([content[offset:]]))
        else:
            yield Response(200, {}, iter(content() if callable(content) else [content]))


def resigned(data, keys, edit):
    signed = json.loads(data)["signed"]
    edit(signed)
    return seal(signed, keys)


def with_signatures(data, keep):
    """The same document, with only the signatures for whose size in bytes `keep` is true."""
    outer = json.loads(data)
    outer["signatures"] = [entry for entry in outer["signatures"] if keep(len(entry["sig"]) // 2)]
    return json.dumps(outer).encode()
