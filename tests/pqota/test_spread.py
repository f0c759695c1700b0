"""A fleet over several processes, edges and Ray nodes, and on links that lose and drop."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from ota_core.errors import InvalidInput
from pqota.links import LinkModel
from pqota.scenario.loading import load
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
    (run,) = json.loads((out / "results.json").read_text())["runs"]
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
        "stages": [(v["id"], v["forgeable"], v["stranded"]) for v in run["stages"][0]["vehicles"]],
        "polls": [{key: each[key] for key in kept} for each in events if each["event"] == "poll"],
    }


@pytest.fixture(scope="module")
def alone(tmp_path_factory):
    folder = tmp_path_factory.mktemp("alone")
    (folder / "all.yaml").write_text(EVERYTHING)
    pqota("run", "all.yaml", "--workers", 1, cwd=folder)
    return folder


def test_more_processes_and_ray_change_no_outcome(alone):
    expected = outcomes(alone / "pqota-out")
    dropped = {poll["vehicle"] for poll in expected["polls"] if poll["drops"]}
    assert dropped
    assert '<th scope="row">north</th>' in (alone / "pqota-out" / "report.html").read_text()
    assert all(name.startswith("hills") for name in dropped)

    pqota("run", "all.yaml", "--workers", 6, "--out", "six", cwd=alone)  # and two replicas
    assert outcomes(alone / "six") == expected

    # Ray probes for cloud metadata and listens widely, so it gets no network but loopback.
    if not (isolation := without_network("--pid", "--fork", "--kill-child", "--mount-proc")):
        lacking("util-linux's unshare, and permission to make user namespaces")
    with tempfile.TemporaryDirectory(dir="/tmp") as short:  # it holds Unix sockets
        run = [*PQOTA, "run", "all.yaml", "--out", "ray", "--workers", "2", "--listen", "127.0.0.2"]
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


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["--ray", "local"], 2, "HOST:PORT"),
        (["--listen", "127.0.0.1"], 2, "goes with --ray"),
        (["--ray", "auto", "--listen", "0.0.0.0"], 2, "one address"),
    ],
)
def test_a_wrong_cluster_is_named(tmp_path, arguments, status, message):
    assert message in pqota("run", "rollback", *arguments, cwd=tmp_path, status=status).stderr


def with_link(preamble, link):
    preamble = preamble.replace("- name: sedan", "- name: sedan\n    link: own")
    return f"links: {{own: {{{link}}}}}\n{preamble}"


def test_each_edge_fetches_a_package_once_for_all_its_vehicles(run_all, scenario_file):
    ecus = "[{hardware: brake, primary: true, runs: brake-1}]"
    preamble = scenario_file.preamble.partition("fleet:")[0] + (
        f"fleet: [{{name: a, count: 3, edge: east, ecus: {ecus}}},"
        f" {{name: b, count: 1, edge: west, ecus: {ecus}}}]\n"
    )
    (run,) = run_all("steps: [release: brake-2, wait: 1 day, expect: {running: brake-2}]", preamble)
    east, west = run.edges
    assert run.passed
    # Two versions of Snapshot and of Targets, and the package.
    assert (east.origin_fetches, west.origin_fetches) == (5, 5)
    assert (east.hits + east.misses, west.hits) == (15, 0)


def test_a_download_resumes_over_a_link_that_drops(run_all, scenario_file):
    preamble = with_link(scenario_file.preamble, "drops: 10%").replace("3 KiB", "1 MiB")
    steps = "seed: 251\nsteps: [release: brake-2, wait: 2 days, expect: {running: brake-2}]"
    (run,) = run_all(steps, preamble)  # this seed breaks the first download in the middle
    _, broken, resumed = (each.details for each in run.events if each.event == "poll")
    assert run.passed
    assert (broken["drops"], broken["failure"], resumed["drops"]) == (1, "the link dropped", 0)
    assert 2**18 < broken["bytes_down"] < 2**20 < run.vehicles[0].traffic.bytes_down < 1.1 * 2**20
    assert run.vehicles[0].rejections == []
    assert run.costs == []  # neither half is what an update costs


@pytest.mark.parametrize(("rate", "rejections"), [("8 kbit/s", []), ("2 kbit/s", ["too-slow"])])
def test_the_speed_floor_sees_the_link(run_all, scenario_file, rate, rejections):
    preamble = with_link(scenario_file.preamble, f"down: {rate}").replace("3 KiB", "100 KiB")
    (run,) = run_all("steps: [release: brake-2, wait: 1 day]", preamble)
    assert (run.vehicles[0].rejections, run.vehicles[0].installs) == (rejections, not rejections)


def test_loss_limits_a_fast_link_by_its_round_trip():
    # 1,460 B x sqrt(1.5 / 0.015) in each 100 ms, of which 1.5% is sent again.
    lossy = LinkModel(100e6, 100e6, 0.1, loss=0.015)
    assert lossy.seconds(1, 143_810, 0) == pytest.approx(1.1)


@pytest.mark.parametrize(
    ("link", "message"),
    [
        ("{own: {down: 2 MB/s}}", "could mean bytes"),
        ("{own: {loss: 0.5}}", "such as '2.5%'"),
        ("{own: {}, lte: {drops: 1%}}", "built in"),
        ("{own: {}, Own: {drops: 1%}}", "'own' is given twice"),
        ("{owm: {}}", "unknown link 'own'; did you mean 'owm'"),
    ],
)
def test_a_wrong_link_is_named(scenario_file, link, message):
    preamble = with_link(scenario_file.preamble, "").replace("{own: {}}", link)
    with pytest.raises(InvalidInput, match=message):
        load(str(scenario_file("steps: [wait: 1 day]", preamble)))
