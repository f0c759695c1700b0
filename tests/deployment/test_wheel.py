"""A built wheel is the whole product: no checkout, no network, any working folder."""

import json
import os
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest

from support.installing import install, run
from support.isolation import without_network
from support.requirements import lacking

pytestmark = pytest.mark.slow

# What a user's own folder might hold. None of it may be imported.
DECOYS = ["attacker", "cloud_repo", "edge_node", "oem_signer", "pqota", "vehicle_client", "oqs"]


@pytest.fixture(scope="module")
def installed(checkout, tmp_path_factory):
    """The `bin` folder of a new environment that holds the wheel."""
    folder = tmp_path_factory.mktemp("installed")
    install(checkout, folder)
    shutil.rmtree(checkout)
    return folder / "bin"


@pytest.fixture(scope="module")
def demo(installed, tmp_path_factory):
    folder, home = tmp_path_factory.mktemp("elsewhere"), tmp_path_factory.mktemp("home")
    for name in DECOYS:
        (folder / f"{name}.py").write_text(f"open({str(folder / 'imported')!r}, 'w')")
    isolation = without_network()
    # An empty HOME hides the cached liboqs: the wheel must hold its own.
    environment = {"PATH": os.defpath, "HOME": str(home)}
    output = run(*isolation, installed / "pqota", "demo", cwd=folder, env=environment)
    return SimpleNamespace(folder=folder, output=output, offline=bool(isolation))


def test_the_code_comes_from_the_wheel(installed):
    code = "import pqota, ota_core._native as c; print(pqota.__file__, c.__file__, sep='\\n')"
    paths = run(installed / "python", "-I", "-c", code).splitlines()
    assert [Path(path).is_relative_to(installed.parent) for path in paths] == [True, True]


def test_the_demo_passes_and_reports(demo):
    out = demo.folder / "pqota-out"
    written = {path.name for path in out.iterdir()}
    assert written == {
        "report.html",
        "results.json",
        "junit.xml",
        "events.jsonl",
        "attachments.zip",
    }
    results = json.loads((out / "results.json").read_text())
    assert results["passed"] is True
    assert results["runs"]


def test_the_lab_has_its_drivers_and_finds_the_agent(installed, tmp_path):
    words = (installed / "pqota", "lab", "agent", "--only", "partial-secondary/update")
    assert "2 passed" in run(*words, cwd=tmp_path, env={"PATH": os.defpath})


def test_the_users_python_files_are_not_imported(demo):
    assert not (demo.folder / "imported").exists()


def test_the_demo_needs_no_network(demo):
    if not demo.offline:
        lacking("`unshare --net` is not allowed here, so the demo ran with the network")
