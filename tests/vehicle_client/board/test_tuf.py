"""`pqota-vehicle tuf` against other people's repositories."""

import hashlib
import json
import signal
import subprocess
import threading
import time
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from urllib.parse import quote

import pytest
from cryptography.hazmat.primitives.asymmetric import ec
from securesystemslib.signer import CryptoSigner, SSlibKey
from tuf.api.metadata import Delegations, SuccinctRoles

from support.agent import AGENT, in_process
from support.interceptor import answering
from support.proxy import proxying
from support.tuf_repository import EARLIER, Repository

TOP_LEVEL = ["root", "timestamp", "snapshot", "targets"]


class Client:
    def __init__(self, folder, repository, url):
        self.repository, self.url = repository, url
        self.trusted, self.targets = folder / "trusted", folder / "out/targets"
        self.first_root = folder / "first.json"
        self.first_root.write_bytes(repository.files["/metadata/1.root.json"])
        self.execute = in_process

    def __call__(self, *arguments, status=0):
        self.repository.requests.clear()
        return self.execute("tuf", "--metadata-dir", self.trusted, *arguments, status=status)

    def refresh(self, rejection=None):
        done = self("--metadata-url", f"{self.url}/metadata", "refresh", status=bool(rejection))
        assert (rejection or "") in done.stderr

    def download(self, *names, status=0):
        places = ["--metadata-url", f"{self.url}/metadata/", "--target-dir", self.targets]
        places += ["--target-base-url", f"{self.url}/targets"]
        return self(*places, *(f"--target-name={n}" for n in names), "download", status=status)

    def content(self, name):
        return Path(self.download(name).stdout.strip()).read_bytes()

    def versions(self):
        files = self.trusted.iterdir()
        return {path.stem: json.loads(path.read_bytes())["signed"]["version"] for path in files}

    def asked(self):
        return [path.rpartition("/")[2].removesuffix(".json") for path in self.repository.requests]


@pytest.fixture
def serve(tmp_path):
    with ExitStack() as stack:

        def start(repository):
            repository.publish("root")
            repository.publish()
            client = Client(tmp_path, repository, stack.enter_context(answering(repository)))
            client("init", client.first_root)
            assert repository.requests == []
            return client

        yield start


@pytest.fixture
def repository():
    return Repository()


@pytest.fixture
def client(serve, repository):
    return serve(repository)


def test_real_process_exits_with_0_or_1(client, repository):
    def process(*arguments, status):
        done = subprocess.run([*AGENT, *arguments], capture_output=True, text=True)
        assert (done.returncode, "Traceback" in done.stderr) == (status, False), done.stderr
        return done

    repository.add_target("a", b"1")
    repository.add_target("b", b"2")
    repository.publish()
    client.execute = process
    assert client.download("a", "b").stdout.split() == [str(client.targets / n) for n in "ab"]
    assert "does not list" in client.download("a", "c", status=1).stderr


def test_every_mistake_is_status_1(client, tmp_path):
    assert "needs --metadata-url" in client("refresh", status=1).stderr
    assert "needs ROOT" in client("init", status=1).stderr
    assert "No such file" in client("init", tmp_path / "none", status=1).stderr
    assert "invalid choice" in client("fetch", status=1).stderr
    assert "unrecognized" in client("refresh", "--force", status=1).stderr
    assert "not an http" in client("--metadata-url", "metadata", "refresh", status=1).stderr
    assert "not UTF-8" in client.download("\udcff", status=1).stderr
    (client.trusted / "root.json").unlink()
    client.refresh("run init first")


@pytest.mark.parametrize("lists_hashes", [False, True])
@pytest.mark.parametrize("consistent", [False, True])
def test_requests_and_stored_names(serve, repository, consistent, lists_hashes):
    repository.root.consistent_snapshot, repository.lists_hashes = consistent, lists_hashes
    repository.delegate("targets", "A", ["dir/*"])
    repository.add_target("dir/file", b"content", "A")
    client = serve(repository)

    assert client.content("dir/file") == b"content"

    version, digest = (
        ("1.", f"{hashlib.sha256(b'content').hexdigest()}.") if consistent else ("", "")
    )
    listed = [f"{version}{role}" for role in ("snapshot", "targets", "A")]
    assert client.asked() == ["2.root", "timestamp", *listed, f"{digest}file"]
    assert client.versions() == dict.fromkeys([*TOP_LEVEL, "A"], 1)
    client.download("dir/file")
    assert client.asked() == ["2.root", "timestamp"]


def nistp384():
    private = ec.generate_private_key(ec.SECP384R1())
    return CryptoSigner(private, SSlibKey.from_crypto(private.public_key()))


RSA_SCHEMES = [f"{p}-sha{n}" for p in ("rsassa-pss", "rsa-pkcs1v15") for n in (224, 256, 384, 512)]
SCHEMES = {
    "ed25519": CryptoSigner.generate_ed25519,
    "ecdsa-sha2-nistp256": CryptoSigner.generate_ecdsa,
    "ecdsa-sha2-nistp384": nistp384,
    **{name: partial(CryptoSigner.generate_rsa, scheme=name, size=2048) for name in RSA_SCHEMES},
    "rsa-3072": CryptoSigner.generate_rsa,
}


@pytest.mark.parametrize("scheme", SCHEMES)
def test_signature_schemes(serve, scheme):
    signer = SCHEMES[scheme]()
    client = serve(repository := Repository(lambda: signer))
    client.refresh()
    path = "/metadata/timestamp.json"
    repository.files[path] = repository.files[path].replace(b'"version": 1', b'"version": 2')
    client.refresh("bad-signature")


@pytest.mark.parametrize("role", TOP_LEVEL)
@pytest.mark.parametrize("fault", ["unsigned", "stranger", "expired"])
def test_nothing_is_stored_from_a_bad_role_on(client, repository, role, fault):
    client.refresh()
    order = ["root", "targets", "snapshot", "timestamp"]
    if fault == "expired":
        repository.roles[role].expires = EARLIER
    signers = {"unsigned": [], "stranger": [repository.new_signer()]}.get(fault)
    for name in order:
        repository.publish(name, signers=signers if name == role else None)

    forged = "untrusted-root" if role == "root" else "bad-signature"
    client.refresh("expired" if fault == "expired" else forged)

    # An expired Root is kept all the same: the next one must be signed by its keys.
    accepted = TOP_LEVEL[: TOP_LEVEL.index(role) + ((role, fault) == ("root", "expired"))]
    assert client.versions() == {name: 1 + (name in accepted) for name in TOP_LEVEL}


@pytest.mark.parametrize("damage", [(b'"version": 1', b'"version": 5'), (b'"version"', b'"v"')])
def test_bad_first_root_leads_to_no_request(client, damage):
    client.first_root.write_bytes(client.first_root.read_bytes().replace(*damage))
    client("init", client.first_root)
    client.refresh("the trusted root.json")
    assert client.asked() == []


@pytest.mark.parametrize(("old", "new", "accepted"), [(2, 2, 1), (1, 3, 0), (3, 1, 0), (0, 2, 0)])
def test_root_rotation_needs_both_thresholds(serve, repository, old, new, accepted):
    repository.rotate("root", count=3, threshold=2)
    client, before = serve(repository), repository.signers["root"]
    repository.rotate("root", count=3, threshold=2)
    repository.publish("root", signers=before[:old] + repository.signers["root"][:new])
    client.refresh(None if accepted else "untrusted-root")
    assert client.versions()["root"] == 1 + accepted


def test_chain_passes_through_expired_roots_and_unknown_fields(client, repository):
    repository.root.unrecognized_fields["custom"] = {"é": [1]}
    for expires in (EARLIER, EARLIER, repository.root.expires):
        before, repository.root.expires = repository.signers["root"], expires
        repository.rotate("root")
        repository.publish("root", signers=before + repository.signers["root"])
    client.refresh()
    assert client.versions()["root"] == 4
    repository.files["/metadata/5.root.json"] = repository.files["/metadata/4.root.json"]
    client.refresh("metadata-rollback")


def test_one_key_under_two_ids_is_one_signer(serve, repository):
    (signer,) = repository.signers["snapshot"]
    alias = SSlibKey.from_dict("alias", signer.public_key.to_dict())
    repository.root.add_key(alias, "snapshot")
    repository.root.roles["snapshot"].threshold = 2
    repository.signers["snapshot"].append(CryptoSigner(signer._private_key, alias))
    serve(repository).refresh("bad-signature")


def test_key_of_an_unknown_type_spoils_nothing(serve, repository):
    repository.root.add_key(SSlibKey("odd", "future", "future/1", {"public": "00"}), "targets")
    client = serve(repository)
    client.refresh()
    assert client.versions() == dict.fromkeys(TOP_LEVEL, 1)


@pytest.mark.parametrize("lists_hashes", [False, True])
@pytest.mark.parametrize("role", ["targets", "snapshot", "timestamp"])
def test_rollback_is_refused_until_the_keys_change(client, repository, role, lists_hashes):
    def publish_as(version):
        repository.publish(role, version=version)
        for above in {"targets": ["snapshot", "timestamp"], "snapshot": ["timestamp"]}.get(
            role, []
        ):
            repository.publish(above)

    repository.lists_hashes = lists_hashes
    publish_as(9999)
    client.refresh()
    publish_as(2)
    client.refresh("metadata-rollback")
    assert client.versions()[role] == 9999

    repository.rotate("timestamp" if role == "timestamp" else "snapshot")
    repository.publish("root")
    publish_as(3)
    client.refresh()
    assert client.versions()[role] == 3


def test_snapshot_cannot_drop_a_role(client, repository):
    repository.delegate("targets", "A")
    repository.publish()
    client.refresh()
    del repository.roles["snapshot"].meta["A.json"]
    repository.publish("snapshot", "timestamp")
    client.refresh("no longer lists A.json")


@pytest.mark.parametrize("lists_hashes", [False, True])
@pytest.mark.parametrize("role", ["snapshot", "targets"])
def test_mix_and_match(client, repository, role, lists_hashes):
    repository.lists_hashes = lists_hashes
    repository.publish()
    repository.files[f"/metadata/2.{role}.json"] = repository.files[f"/metadata/1.{role}.json"]
    client.refresh("metadata-mismatch")
    assert role not in client.versions()


def test_same_timestamp_version_with_other_content_is_ignored(client, repository):
    client.refresh()
    repository.publish("snapshot")
    repository.publish("timestamp", version=1)
    client.refresh()
    assert client.versions()["snapshot"] == 1


def test_damaged_local_files_are_fetched_again(client):
    client.refresh()
    for role in TOP_LEVEL[1:]:
        (client.trusted / f"{role}.json").write_text("{")
    client.refresh()
    assert client.versions() == dict.fromkeys(TOP_LEVEL, 1)


@pytest.mark.parametrize(
    ("edges", "visited"),
    [
        # Delegator and role; T is top-level Targets, ! terminates, and ? does not match the path.
        ("TA TB AC CD", "ACDB"),
        ("TA TB AC! AD CE", "ACE"),
        ("TA? TB AC", "B"),
        ("TA!? TB", "B"),
        ("TA TB BC CD DB", "ABCD"),
        ("TA AA TB", "AB"),
        ("TA TB AC BC", "ACB"),
        ("TA TB AC? BC", "ABC"),
    ],
)
def test_order_of_a_lookup(client, repository, edges, visited):
    for edge in edges.split():
        parent, paths = edge[0].replace("T", "targets"), ["*.txt" if "?" in edge else "*"]
        repository.delegate(parent, edge[1], paths, terminating="!" in edge)
    repository.publish()
    client.refresh()
    assert "does not list" in client.download("absent", status=1).stderr
    assert client.asked()[2:] == [f"1.{role}" for role in visited]


def test_delegated_role_is_held_to_its_paths_keys_and_expiry(client, repository):
    repository.delegate("targets", "A", ["a/*"])
    repository.delegate("targets", "B", ["*/*"])
    for role in "AB":
        for path in ("a/x", "b/x", "a/deeper/x"):
            repository.add_target(path, role.encode(), role)
    repository.publish()
    assert [client.content("a/x"), client.content("b/x")] == [b"A", b"B"]
    assert "does not list" in client.download("a/deeper/x", status=1).stderr

    repository.publish("A", signers=repository.signers["B"])
    repository.publish("snapshot", "timestamp")
    assert "bad-signature" in client.download("a/x", status=1).stderr
    repository.roles["A"].expires = EARLIER
    repository.publish()
    assert "expired" in client.download("a/x", status=1).stderr


@pytest.mark.parametrize("succinct", [False, True])
def test_hashed_bins(client, repository, succinct):
    if succinct:
        signer = repository.new_signer()
        repository.roles["targets"].delegations = Delegations(
            {}, None, SuccinctRoles([], 1, 4, "bin")
        )
        repository.roles["targets"].add_key(signer.public_key)
    for digit in "0123456789abcdef":
        if succinct:
            repository.add_role(f"bin-{digit}", signer)
        else:
            repository.delegate("targets", f"bin-{digit}", prefixes=[digit])
    own = f"bin-{hashlib.sha256(b'file').hexdigest()[0]}"
    for role in [name for name in repository.roles if name.startswith("bin-")]:
        repository.add_target("file", role.encode(), role)
    repository.publish()

    assert client.content("file") == own.encode()
    assert client.versions().keys() == {*TOP_LEVEL, own}


@pytest.mark.parametrize("role", ["?", "#", "/role", "../role", "..", "ö 🚗", "%2F", "a.json"])
def test_odd_role_names(client, repository, role):
    repository.delegate("targets", role)
    repository.add_target("file", b"content", role)
    repository.publish()
    assert client.content("file") == b"content"
    assert f"/metadata/1.{quote(role, safe='')}.json" in repository.requests
    assert len(client.versions()) == 5


def test_odd_target_names_stay_apart_and_inside_the_folder(client, repository):
    names = ["a/b", "a%2Fb", "a b?c#d", "/etc/x", "..", ".", "-x", "ö/🚗", "d/" * 200 + "f"]
    for name in names:
        repository.add_target(name, name.encode())
    repository.add_target("up/../../x", b"up")
    repository.files[f"/{hashlib.sha256(b'up').hexdigest()}.x"] = b"up"  # as URLs are resolved
    repository.publish()

    client.download(*names, "up/../../x")

    stored = [path for path in client.targets.parent.rglob("*") if path.is_file()]
    assert {path.parent for path in stored} == {client.targets}
    assert sorted(path.read_text() for path in stored) == sorted([*names, "up"])


def test_held_target_is_fetched_again_only_if_it_differs(client, repository):
    def fetched():
        return any(path.startswith("/targets/") for path in repository.requests)

    for content in (b"first", b"other", b""):
        repository.add_target("file", content, hashes=["sha512", "sha256"])
        repository.publish()
        assert (client.content("file"), fetched()) == (content, True)
        assert (client.content("file"), fetched()) == (content, False)
    (client.targets / "file").write_text("tampered")
    assert (client.content("file"), fetched()) == (b"", True)


@pytest.mark.parametrize(
    ("served", "said"),
    [(b"wen", "hash-mismatch"), (b"ne", "hash-mismatch"), (b"new!", "too-large"), (None, "404")],
)
def test_bad_download_leaves_the_held_file(client, repository, served, said):
    for content in (b"old", b"new"):
        repository.add_target("file", content)
        repository.publish()
        if content == b"old":
            client.download("file")
    repository.files[f"/targets/{hashlib.sha256(b'new').hexdigest()}.file"] = served
    assert said in client.download("file", status=1).stderr
    assert [path.read_bytes() for path in client.targets.iterdir()] == [b"old"]


def test_redirects_are_followed_but_not_for_ever(client, repository):
    repository.add_target("file", b"content")
    repository.publish()
    client.url += "/moved"
    assert client.content("file") == b"content"
    client.url += "/moved" * 10
    client.refresh("HTTP status 302")


def test_a_proxy_is_heeded(client, repository, monkeypatch):
    repository.add_target("file", b"content")
    repository.publish()
    with proxying() as proxy:
        monkeypatch.setenv("http_proxy", proxy.url)
        monkeypatch.setenv("no_proxy", "")
        assert client.content("file") == b"content"
    assert proxy.requests[0][1].endswith("/2.root.json")
    assert proxy.requests[-1][1].endswith(".file")


def test_ctrl_c_leaves_no_part_of_a_download(client, repository):
    repository.add_target("file", bytes(100))
    repository.publish()
    pressed = threading.Event()

    def half(handler):
        handler.begin(200, 100)
        handler.wfile.write(bytes(50))
        pressed.wait(60)

    def interrupted(*arguments, status):
        command = [*AGENT, *arguments, "--target-base-url", stalling]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
            while process.poll() is None and not list(client.targets.glob(".*.draft")):
                time.sleep(0.02)
            process.send_signal(signal.SIGINT)
            assert "Traceback" not in process.stderr.read()
        pressed.set()
        assert process.returncode == status

    client.execute = interrupted
    with answering(half) as stalling:
        client.download("file", status=130)
    assert list(client.targets.iterdir()) == []
