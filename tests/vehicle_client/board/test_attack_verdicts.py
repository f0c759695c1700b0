"""`pqota attack stop` on a standing stack, for the real agent and for clients that are not ours."""

import hashlib
import json
import ssl
from xml.etree import ElementTree

import pytest
import urllib3
from tuf.api.exceptions import BadVersionNumberError, DownloadHTTPError
from tuf.ngclient import FetcherInterface, Updater

from ota_core.package.layout import read_unverified
from support.operator import running_stack

pytestmark = pytest.mark.slow


@pytest.fixture
def attack(pqota_up, line):
    def run(*arguments, status=0):
        return pqota_up.run(
            "attack", *arguments, "--vehicle=car", "--program", line.name, status=status
        )

    return run


@pytest.fixture
def verdict(attack):
    return lambda *options, status: json.loads(
        attack("stop", "--json", *options, status=status).stdout
    )


class Stranger(FetcherInterface):
    """It knows the routes of docs/formats.md, sends no header of ours, and never reports."""

    def __init__(self, file):
        self.provisions = provisions = json.loads(file.read_text())
        context = ssl.create_default_context(cadata=provisions["ca_certificate"])
        self.pool = urllib3.PoolManager(ssl_context=context, retries=False, timeout=60)
        self.base = f"{provisions['url']}/v1/ota/{provisions['program']}"

    def _fetch(self, url):
        if (reply := self.pool.request("GET", url)).status != 200:
            raise DownloadHTTPError(url, reply.status)
        return iter([reply.data])

    def get(self, path):
        return b"".join(self.fetch(f"{self.base}/{path}"))

    def install_unchecked(self):
        name = "timestamp.json"
        for listed in ("snapshot.json", "targets.json", None):
            path = f"director/{self.provisions['vehicle']}/metadata/{name}"
            signed = json.loads(self.get(path))["signed"]
            name = listed and f"{signed['meta'][listed]['version']}.{listed}"
        ((name, entry),) = signed["targets"].items()
        package = self.get(f"image/targets/{entry['hashes']['sha256']}.{name}")
        return read_unverified([package])[1].image_sha256


@pytest.fixture
def stranger(line):
    made = []
    yield lambda name: made.append(Stranger(line.enrol("gateway", vehicle=name))) or made[-1]
    for each in made:
        each.pool.clear()


def sha256(image):
    return hashlib.sha256(image).hexdigest()


def test_the_agent_gets_a_verdict_for_each_kind_of_goal(attack, verdict, line, ecu, old):
    line.publish(2)
    ecu.call("update")
    for kind, status, expected in (
        ("rollback", 1, ("blocked", "metadata-rollback")),
        ("rollback", 1, ("blocked", "metadata-rollback")),
        ("endless-data", 1, ("blocked", "too-large")),
        ("strip-pq", 1, ("blocked", "pq-signature-missing")),
        ("time-spoof", 1, ("blocked", "untrusted-time")),
        ("manifest-replay", 0, ("blocked", "replayed")),
        ("drop", 3, (None, None)),
    ):
        attack("start", kind)
        ecu.call("update", status=status)
        found = verdict(status=0 if expected[0] else 1)
        assert (found["delivered"], (found["outcome"], found["rejection"])) == (True, expected), (
            kind
        )


def test_the_files_and_the_exit_status_follow_the_verdict(attack, line, ecu, old, tmp_path):
    def stop(*options, status):
        done = attack("stop", "--out", tmp_path / "out", *options, status=status)
        written = json.loads((tmp_path / "out/attack.json").read_text())
        junit = ElementTree.parse(tmp_path / "out/junit.xml").getroot()
        assert (written["format"], written["reason"] in done.stdout) == (1, True)
        return written["outcome"], junit.get("failures"), junit.get("errors")

    assert stop(status=1) == (None, "0", "1")
    attack("start", "malicious-image")
    assert "Verdict: none, since the attack was not delivered" in attack("stop").stdout
    (payload := tmp_path / "evil.bin").write_bytes(b"evil")
    for read, status, expected in (
        (old, 0, ("blocked", "0", "0")),
        (b"evil", 1, ("succeeded", "1", "0")),
    ):
        attack("start", "malicious-image", "--payload", payload)
        ecu.call("update", status=1)
        for bad in (["--installed=abc"], ["--installed="], ["--out", payload]):
            attack("stop", *bad, status=2)
        assert stop("--installed", sha256(read).upper(), status=status) == expected
    for words in ("the client's own word", "No control ran", "The hash that you read"):
        assert words in (tmp_path / "out/junit.xml").read_text()


def test_a_plain_client_falls_and_its_neighbour_is_spared(attack, verdict, line, stranger):
    genuine = sha256(line.publish(1))
    car, van = stranger("car"), stranger("van")
    attack("start", "malicious-image")
    taken = car.install_unchecked()
    assert (taken != genuine, van.install_unchecked()) == (True, genuine)
    assert "Verdict: succeeded" in attack("stop", "--installed", taken, status=1).stdout

    attack("start", "malicious-image")
    assert car.install_unchecked() == genuine  # its neighbour has only just polled
    missed = verdict("--installed", genuine, status=1)
    assert (missed["outcome"], "left alone: 1" in missed["caveats"][-1]) == (None, True)


def test_a_client_that_reads_without_end_falls_with_no_report(attack, verdict, stranger):
    car = stranger("car")
    attack("start", "endless-data")
    car.get("director/car/metadata/timestamp.json")
    found = verdict(status=1)
    assert (found["outcome"], "67,108,864 bytes" in found["reason"]) == ("succeeded", True)


def test_stock_tuf_meets_a_rollback_of_the_image_repository(
    attack, verdict, line, stranger, tmp_path
):
    line.publish(1)
    client = stranger("car")
    root, base = client.provisions["metadata"]["image"]["root.json"].encode(), client.base

    def refresh():
        Updater(str(tmp_path), f"{base}/image/metadata", fetcher=client, bootstrap=root).refresh()

    attack("start", "rollback")
    attack("stop")
    line.publish(2)
    refresh()
    attack("start", "rollback")
    with pytest.raises(BadVersionNumberError):
        refresh()
    found = verdict(status=1)
    assert (found["delivered"], found["outcome"], "no report" in found["reason"]) == (
        True,
        None,
        True,
    )
    refresh()


def test_a_stack_can_be_told_not_to_record(tmp_path):
    with running_stack(tmp_path, "--no-record") as stack:
        stack.run("program", "create", "sedan")
        client = Stranger(stack.enrol("sedan", "car", "gateway"))
        with client.pool:
            client.get("director/car/metadata/timestamp.json")
        assert not (stack.data / "attacker/programs/sedan").exists()
