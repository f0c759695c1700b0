"""A plain TUF 1.0 repository, made by python-tuf with none of our code."""

import copy
from datetime import UTC, datetime, timedelta
from urllib.parse import unquote

from securesystemslib.signer import CryptoSigner
from tuf.api.metadata import (
    DelegatedRole,
    Delegations,
    Metadata,
    MetaFile,
    Root,
    Snapshot,
    TargetFile,
    Targets,
    Timestamp,
)
from tuf.api.serialization.json import JSONSerializer

LATER = datetime.now(UTC).replace(microsecond=0) + timedelta(days=30)
EARLIER = LATER - timedelta(days=31)


class Repository:
    """Change `roles`, then `publish`. Each role's version rises as it is published."""

    def __init__(self, new_signer=CryptoSigner.generate_ed25519):
        self.new_signer = new_signer
        self.lists_hashes = False
        self.roles = {
            kind.type: kind(expires=LATER) for kind in (Root, Timestamp, Snapshot, Targets)
        }
        self.signers = {}
        self.files = {}  # by unquoted path
        self.requests = []
        self._published = set()
        for name in self.roles:
            self.rotate(name)

    @property
    def root(self):
        return self.roles["root"]

    def rotate(self, role, count=1, threshold=1):
        for keyid in list(self.root.roles[role].keyids):
            self.root.revoke_key(keyid, role)
        self.signers[role] = [self.new_signer() for _ in range(count)]
        for signer in self.signers[role]:
            self.root.add_key(signer.public_key, role)
        self.root.roles[role].threshold = threshold

    def delegate(self, parent, name, paths=("*",), terminating=False, prefixes=None):
        (signer,) = self.add_role(name)
        paths = None if prefixes else list(paths)
        delegator = self.roles[parent]
        delegator.delegations = delegator.delegations or Delegations({}, {})
        delegator.delegations.roles[name] = DelegatedRole(name, [], 1, terminating, paths, prefixes)
        delegator.add_key(signer.public_key, name)

    def add_role(self, name, signer=None):
        self.roles.setdefault(name, Targets(expires=LATER))
        return self.signers.setdefault(name, [signer or self.new_signer()])

    def add_target(self, path, content, role="targets", hashes=("sha256",)):
        entry = self.roles[role].targets[path] = TargetFile.from_data(path, content, list(hashes))
        for served in entry.get_prefixed_paths() if self.root.consistent_snapshot else [path]:
            self.files[f"/targets/{served}"] = content

    def publish(self, *names, signers=None, version=None):
        """Without names: every Targets role, then Snapshot and Timestamp."""
        listed = [name for name, role in self.roles.items() if isinstance(role, Targets)]
        for name in names or (*listed, "snapshot", "timestamp"):
            signed = self.roles[name]
            signed.version = version or signed.version + (name in self._published)
            self._published.add(name)
            metadata = Metadata(copy.deepcopy(signed))
            for signer in self.signers[name] if signers is None else signers:
                metadata.sign(signer, append=True)
            data = metadata.to_bytes(JSONSerializer())
            is_versioned = name == "root" or (self.root.consistent_snapshot and name != "timestamp")
            prefix = f"{signed.version}." if is_versioned else ""
            self.files[f"/metadata/{prefix}{name}.json"] = data

            entry = MetaFile(signed.version)
            if self.lists_hashes:
                entry = MetaFile.from_data(signed.version, data, ["sha256"])
            if name == "snapshot":
                self.roles["timestamp"].snapshot_meta = entry
            elif name in listed:
                self.roles["snapshot"].meta[f"{name}.json"] = entry

    def __call__(self, handler):
        self.requests.append(handler.path)
        if handler.path.startswith("/moved/"):
            return handler.begin(302, 0, {"Location": handler.path.removeprefix("/moved")})
        body = self.files.get(unquote(handler.path))
        handler.begin(404 if body is None else 200, len(body or b""))
        return handler.wfile.write(body or b"")
