"""One run through faults and attacks: alone, over many processes and replicas, and on Ray."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from support.command import PQOTA, environment, pqota
from support.isolation import without_network
from support.requirements import lacking

# It takes every path that depends on where a vehicle lives.
EVERYTHING = """\
signing: ed25519
seed: 7
links: {rough: {like: 3g, loss: 2%, drops: 15%}}
images:
  brake-1: {hardware: brake, release: 1, size: 3 KiB}
  brake-2: {hardware: brake, release: 2, size: 300 KiB}
  evil: {hardware: brake, release: 9, size: 1 KiB}
fleet:
  - name: town
    count: 3
    ecus: &ecus [{hardware: gateway, primary: true}, {hardware: brake, runs: brake-1}]
  - {name: hills, count: 5, link: rough, edge: north, ecus: *ecus}
  - {name: open, count: 2, client: unprotected, edge: north, ecus: *ecus}
steps:
  - {fault: {kind: power-cut, write: 9}, vehicles: town}
  - release: brake-2
  - wait: 2 days
  - {swap: {hardware: brake, runs: brake-1}, vehicles: town}
  - stage: before
  - attack: {kind: malicious-image, image: evil}
  - wait: 1 day
  - {expect: {outcome: blocked}, vehicles: [town, hills]}
  - {expect: {running: evil}, vehicles: open}
"""

SCENARIOS = ("all.yaml", "mid-wave-halt")

# Two nodes of one CPU each.
ON_A_CLUSTER = """
import subprocess, sys
from ray.cluster_utils import Cluster
node = dict(num_cpus=1, object_store_memory=80 * 2**20, node_ip_address="127.0.0.1")
cluster = Cluster(True, head_node_args=node | dict(include_dashboard=False))
cluster.add_node(**node)
sys.exit(subprocess.run([*sys.argv[1:], "--ray", cluster.address]).returncode)
"""


def outcomes(out):
    run, halted = json.loads((out / "results.json").read_text())["runs"]
    events = map(json.loads, (out / "events.jsonl").read_text().splitlines())
    kept = ("seconds", "vehicle", "installed", "faults", "requests", "drops")
    return {
        "vehicles": [
            (each["id"], each["rejections"], each["installs"], each["ecus"])
            for each in run["vehicles"]
        ],
        "attacks": [
            (each["client"], each["outcome"], each["rejection"]) for each in run["attacks"]
        ],
        "campaigns": halted["campaigns"],
        "stages": [(v["id"], v["forgeable"], v["stranded"]) for v in run["stages"][0]["vehicles"]],
        "polls": [{key: each[key] for key in kept} for each in events if each["event"] == "poll"],
    }


@pytest.fixture(scope="module")
def alone(tmp_path_factory):
    folder = tmp_path_factory.mktemp("alone")
    (folder / "all.yaml").write_text(EVERYTHING)
    pqota("run", *SCENARIOS, "--workers", 1, cwd=folder)
    return folder


def test_more_processes_and_ray_change_no_outcome(alone):
    expected = outcomes(alone / "pqota-out")
    dropped = {poll["vehicle"] for poll in expected["polls"] if poll["drops"]}
    assert dropped
    assert '<th scope="row">north</th>' in (alone / "pqota-out" / "report.html").read_text()
    assert all(name.startswith("hills") for name in dropped)

    pqota("run", *SCENARIOS, "--workers", 6, "--out", "six", cwd=alone)  # and two replicas
    assert outcomes(alone / "six") == expected

    # Ray probes for cloud metadata and listens widely, so it gets no network but loopback.
    if not (isolation := without_network("--pid", "--fork", "--kill-child", "--mount-proc")):
        lacking("util-linux's unshare, and permission to make user namespaces")
    with tempfile.TemporaryDirectory(dir="/tmp") as short:  # it holds Unix sockets
        run = [*PQOTA, "run", *SCENARIOS, "--out", "ray", "--workers", "2", "--listen", "127.0.0.2"]
        done = subprocess.run(
            [*isolation, sys.executable, "-c", ON_A_CLUSTER, *run],
            cwd=alone,
            env=environment(RAY_USAGE_STATS_ENABLED="0", TMPDIR=short, HOME=short),
            capture_output=True,
            text=True,
            timeout=600,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        assert not list(Path(short).glob("pqota-*"))
    assert outcomes(alone / "ray") == expected
