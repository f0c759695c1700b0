"""The commands run in this process, which spares each the time to start, against real servers."""

import json
import shlex
import stat
import sys
from datetime import timedelta
from pathlib import Path

import pytest

from oem_signer.app import create_app
from ota_core.io.clock import wall_clock
from pqota import cli
from support.cloud import PROGRAM, TOKEN, running_cloud
from support.serving import serving


@pytest.fixture
def cloud(tmp_path, monkeypatch):
    with (
        running_cloud(tmp_path) as running,
        serving(create_app(running.signer, TOKEN)) as signer,
    ):
        running.now = wall_clock()
        running.create()
        running.enrol("car")
        urls = {"SIGNER": signer, "REPOSITORY": running.url, "ATTACKER": running.url}
        for name, url in urls.items():
            monkeypatch.setenv(f"PQOTA_{name}_URL", url)
            monkeypatch.setenv(f"PQOTA_{name}_TOKEN", TOKEN)
        yield running


@pytest.fixture
def run(cloud, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("signal.signal", lambda *_: None)

    def command(line, status=0):
        own = [] if line.startswith(("program", "keygen", "root sign")) else ["--program", PROGRAM]
        monkeypatch.setattr(sys, "argv", ["pqota", *shlex.split(line), *own])
        with pytest.raises(SystemExit) as ended:
            cli.main()
        printed = "".join(capsys.readouterr())
        assert ended.value.code == status, printed
        return printed

    return command


def audited(run):
    entries = json.loads(run(f"program audit {PROGRAM} --after 5 --json"))["entries"]
    return [f"{each['actor']} {each['action']} {each['subject']}" for each in entries]


def test_a_campaign_is_steered_and_a_vehicle_retired(cloud, run):
    cloud.add_image("brake-2")
    start = "campaign start spring --image brake-2"
    assert "end at 100%" in run(f"{start} --waves 5%,50%", status=2)
    assert "write a share" in run(f"{start} --max-failed 0.1", status=2)
    assert "is running" in run(f"{start} --waves 0.5%,100% --silent-after '2 hours' --soak 1h")
    cloud.check_in("car")
    assert "paused: by the operator" in run("campaign pause spring")
    assert "7.5% failed" in run("campaign resume spring --max-failed 7.5%")
    assert "car" in run("campaign vehicles spring --only pending")
    assert "car" not in run("campaign vehicles spring --only failed")
    assert "1 pending" in run("campaign list")
    run("campaign cancel spring")

    run("vehicle retire car --reason 'sold for parts'")
    assert json.loads(run("campaign show spring --json"))["counts"]["retired"] == 1
    assert f"{cloud.url}/fleet/line\n" in run(f"program page {PROGRAM}")
    assert "(retired)" in run("vehicle list")
    assert "is retired" in run("release assign brake-2 --vehicle car", status=2)
    assert "to 0 ECUs" in run("release assign brake-2")
    events = json.loads(run("vehicle history car --json"))["events"]
    assert [each["event"] for each in events] == ["offered", "retired"]
    assert "sold for parts" in run(f"program audit {PROGRAM}")
    assert audited(run) == [
        "signer targets-published image/targets",
        *(f"operator campaign-{x} spring" for x in ("started", "paused", "resumed", "cancelled")),
        "operator vehicle-retired car",
        "operator assigned brake-2",
    ]


@pytest.mark.slow
def test_a_stuck_vehicle_is_listed_and_explained_and_its_counters_reset(cloud, run):
    image = cloud.add_image("brake-2").image
    run("campaign start spring --image brake-2")
    reports = [cloud.report("car/gateway"), cloud.report("car/brake", fell_back_from=image)]
    cloud.check_in("car", cloud.manifest("car", reports))
    assert "car" not in run("vehicle list --only behind")
    cloud.now += timedelta(days=4)
    assert "behind,overdue,fell-back" in run("vehicle list --only behind")
    assert "did you mean 'behind'" in run("vehicle list --only behnid", status=2)
    assert "Flags: behind, overdue, fell-back\nIts campaign spring is paused" in run(
        "vehicle show car"
    )
    assert "1 failed as fell-back, which points to a bad build" in run("campaign show spring")
    assert "fell-back" in run("campaign vehicles spring")
    run("vehicle reset-counters car")
    assert audited(run)[-1] == "operator vehicle-counters-reset car"


def test_a_supplier_is_delegated_to_publishes_and_is_revoked(run):
    Path("brake.bin").write_bytes(b"firmware")
    for name in ("acme", "next"):
        run(f"keygen --algorithm ml-dsa-44 --out {name}")
    run("supplier delegate acme=acme.pub --path 'brake-*' --hardware-id brake")
    assert "missing" in run(f"program expiry {PROGRAM}", status=1)
    assert "supplier/acme of line is not published" in run(f"program renew {PROGRAM}", status=1)
    publish = "supplier publish acme brake.bin --hardware-id brake --release 2"
    assert "does not take it" in run(f"{publish} --name brake-2 --key next.key", status=2)
    assert "no delegation gives" in run(f"{publish} --name door-2 --key acme.key", status=2)
    run(f"{publish} --name brake-2 --key acme.key")
    assert "version 2 of acme, which lists brake-2" in run("supplier publish acme --key acme.key")
    assert "brake-2" in run("release list")
    assert "supplier/acme" in run(f"program expiry {PROGRAM}")

    run("supplier delegate acme=next.pub --path 'brake-*'")
    assert "lists nothing" in run("supplier publish acme --key next.key")
    assert run("supplier list").count("acme") == 1
    run("supplier revoke acme")
    assert "nothing is delegated" in run("supplier revoke acme", status=2)
    assert audited(run).count("supplier targets-published supplier/acme") == 3
    assert "no longer delegates to acme" in run(f"program audit {PROGRAM}")


def test_a_rotation_names_what_it_leaves_classical(run):
    for name, algorithm in (("acme", "ecdsa-p256"), ("bolt", "ml-dsa-44")):
        run(f"keygen --algorithm {algorithm} --out {name}")
        run(f"supplier delegate {name}={name}.pub --path '{name}-*'")
    foretold = run("keys rotate offline director --to ml-dsa-44 --dry-run")
    roles = "image/snapshot, image/timestamp"
    assert f"Roles that would have classical keys alone: {roles}\n" in foretold
    assert "Suppliers that would have classical keys alone: acme\n" in foretold
    done = run("keys rotate all identity --to ml-dsa-44").splitlines()
    assert [line for line in done if "classical" in line] == [
        "Suppliers that have classical keys alone: acme"
    ]
    foretold = run("keys rotate identity --to ed25519 --dry-run")
    assert "ECUs that would have classical keys alone: car/brake, car/gateway\n" in foretold
    assert "`pqota supplier delegate`" in run("keys rotate supplier/acme", status=2)


def test_a_delegation_names_whom_it_strands(run, cloud):
    classical = {"algorithms": ["ed25519"]}
    reports = [cloud.report("car/gateway"), cloud.report("car/brake", capabilities=classical)]
    cloud.check_in("car", cloud.manifest("car", reports))
    run("keygen --algorithm ml-dsa-44 --out acme")
    delegate = "supplier delegate acme=acme.pub --path 'brake-*'"
    assert "car/brake" in run(f"{delegate} --dry-run", status=1)
    assert "No vehicle would be stranded" in run(f"{delegate} --hardware-id gateway --dry-run")
    assert "acme" not in run("supplier list")
    assert "supplier/acme role" in run(delegate)
    assert "acme" in run("supplier list")


def test_holders_sign_the_roots_apart(run):
    Path("secret").write_text("a long passphrase\n")
    for name in "abc":
        run(f"root keygen --out {name} --passphrase-file secret")
    assert stat.S_IMODE(Path("a.key").stat().st_mode) == 0o600
    assert "PRIVATE" not in Path("a.key").read_text()
    assert "already exists" in run("root keygen --out a --passphrase-file secret", status=2)
    assert "not a holder's" in run("root propose --holder a.key --threshold 1 --out p", status=2)
    run("root propose --holder a.pub --holder b.pub --holder c.pub --threshold 2 --out p")
    assert "no terminal" in run("root sign p --key a.key --out a.sig", status=2)
    for name in "ac":
        shown = run(f"root sign p --key {name}.key --out {name}.sig --passphrase-file secret")
        assert "root needs 2 of ecdsa-p256" in shown
    assert "1 of the 2" in run("root publish a.sig", status=1)
    assert audited(run) == []
    assert "Published" in run("root publish a.sig c.sig")
    assert audited(run) == [f"signer root-published {name}/root" for name in ("director", "image")]
    assert "root propose" in run("keys rotate online", status=2)
