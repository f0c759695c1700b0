"""A bundle holds what its runs read, and they can be repeated from it alone."""

import hashlib
import json
import os
import random
import shutil
import zipfile
from pathlib import Path

import pytest

from ota_core import InvalidInput
from ota_core.crypto.algorithms import algorithm_named
from ota_core.keys.pairs import ExportableKey
from pqota.fleet.firmware import Firmware
from pqota.results.folder import ATTACHMENTS, OUTPUTS, write_attachments
from pqota.scenario.keeping import kept_inputs
from pqota.scenario.loading import load
from support.command import pqota, pqota_in_process

ATTACK = Path(__file__).parents[3] / "docs/examples/later_expiry.py"
SHEET = "VIN;HW;Runs;Owner\r\n007;brake;old;Müller\r\n008;brake;old;\r\n".encode("utf-16")
OLD, NEW = b"old firmware", random.Random(1).randbytes(40_000)
SCENARIO = """\
# Kept byte for byte.\r
matrix: {{client: [uptane, unprotected]}}
signing: ed25519
images:
  old: {{hardware: brake, release: 1, file: !!binary /yBvbGQ=}}
  new: {{hardware: brake, release: 2, file: "{folder}/a\\nb.bin"}}
  made: {{hardware: brake, release: 3, size: 1 KiB}}
fleet: [{{name: sedan, file: ../fleet list.csv}}]
steps: [{{release: new}}, {{wait: 1 day}}, {{release: made}}, {more}{{wait: 1 day}}]
"""


def sha256(data):
    return hashlib.sha256(data).hexdigest()


@pytest.fixture
def mine(tmp_path):
    (mine := tmp_path / "mine" / "scenarios").mkdir(parents=True)
    (mine.parent / "fleet list.csv").write_bytes(SHEET)
    (mine / os.fsdecode(b"\xff old")).write_bytes(OLD)
    (mine.parent / "a\nb.bin").write_bytes(NEW)
    (mine / "my test.yaml").write_bytes(SCENARIO.format(folder=mine.parent, more="").encode())
    key = ExportableKey.generate(algorithm_named("ed25519"))
    (tmp_path / "lab.key").write_text(key.to_pem())
    (tmp_path / "lab.pub").write_text(key.public.to_pem())
    return mine


def export_and_unzip(folder):
    export = ["evidence", "export", "out", "--key", "lab.key", "--out", "e.zip"]
    verify = ["evidence", "verify", "e.zip", "--key", "lab.pub"]
    said = [pqota_in_process(*words, cwd=folder).stderr for words in (export, verify)]
    with zipfile.ZipFile(folder / "e.zip") as bundle:
        bundle.extractall(folder / "theirs")
    return said


def attach_without_running(mine, out):
    loaded = load(str(mine / "my test.yaml"))
    out.mkdir()
    outputs = {name: out / name for name in OUTPUTS}
    for path in outputs.values():
        path.write_text("output")
    with kept_inputs(loaded.variants(), {}) as kept:
        record = kept.records[0].model_dump_json().encode()
        files = {"runs/0/scenario.yaml": loaded.source.text, "runs/0/inputs.json": record}
        write_attachments(out / ATTACHMENTS, files, outputs, kept.inputs)


def findings(out):
    return [
        (
            [run[name] for name in ("scenario", "matrix_client", "seed", "caveats", "passed")],
            {image["name"]: image["sha256"] for image in run["images"]},
            [(ecu["id"], ecu["sha256"]) for each in run["vehicles"] for ecu in each["ecus"]],
            [(attack["kind"], attack["outcome"]) for attack in run["attacks"]],
        )
        for run in json.loads((out / "results.json").read_text())["runs"]
    ]


@pytest.mark.slow
def test_each_run_is_repeated_from_the_unzipped_bundle(mine, tmp_path):
    text = SCENARIO.format(folder=mine.parent, more="{attack: later-expiry}, ").encode()
    (scenario := mine / "my test.yaml").write_bytes(text)
    shutil.copy(ATTACK, mine / "spätere Frist.py")
    options = ["--seed", 7, "--vehicles", 1, "--out", "out"]
    pqota("run", scenario, *options, cwd=tmp_path, PQOTA_ATTACKS=str(mine))
    shutil.rmtree(mine.parent)
    assert export_and_unzip(tmp_path) == ["", ""]

    theirs = tmp_path / "theirs"
    assert (theirs / "runs/1/scenario.yaml").read_bytes() == text
    assert sorted(each.read_bytes() for each in (theirs / "inputs").iterdir()) == sorted(
        [SHEET, OLD, NEW]
    )
    assert (
        "name it in PQOTA_ATTACKS" in pqota_in_process("run", "runs/0", cwd=theirs, status=2).stderr
    )
    pqota("run", "runs/1", "runs/0", cwd=theirs, PQOTA_ATTACKS="own-attacks")

    first = findings(tmp_path / "out")
    assert findings(theirs / "pqota-out") == first[::-1]
    (name, _, seed, caveats, _), images, ecus, _ = first[0]
    assert (name, seed, len(caveats), ecus) == ("my test", 7, 3, [("007/brake", sha256(NEW))])
    assert sum("No control ran beside it" in each for each in caveats) == 1  # it has its own run
    assert (images["old"], images["new"]) == (sha256(OLD), sha256(NEW))
    assert [run[3] for run in first] == [
        [("later-expiry", end)] for end in ("blocked", "succeeded")
    ]


def test_a_file_that_changes_meanwhile_changes_neither_the_run_nor_its_record(mine):
    (attack := mine / "mine.py").write_text("# first")
    variants = load(str(mine / "my test.yaml")).variants()
    (mine.parent / "fleet list.csv").write_text("VIN,HW\n1,door\n")
    with kept_inputs(variants, {"PQOTA_ATTACKS": str(mine)}) as kept:
        (mine.parent / "a\nb.bin").write_bytes(b"rebuilt")
        attack.write_text("# second")
        assert [b"".join(Firmware(each).chunks("new")) for each in kept.variants] == [NEW, NEW]
        assert (Path(kept.environment["PQOTA_ATTACKS"]) / "mine.py").read_text() == "# first"
        attached = [each.copy.read_bytes() for each in kept.inputs]
        assert sorted(attached) == sorted([b"# first", SHEET, OLD, NEW])
        assert kept.records[1].files["images/new"].sha256 == sha256(NEW)
    assert not any(each.copy.exists() for each in kept.inputs)


def test_an_input_that_does_not_fit_is_named_and_can_be_supplied(mine, tmp_path, monkeypatch):
    large = random.Random(2).randbytes(1_200_000)
    (mine.parent / "a\nb.bin").write_bytes(large)
    monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 1_200_000)
    attach_without_running(mine, tmp_path / "out")
    said = export_and_unzip(tmp_path)

    theirs, place = tmp_path / "theirs", f"inputs/{sha256(large)}"
    (sentence,) = (theirs / "left-out.txt").read_text().splitlines()
    assert f"a\\nb.bin (1,200,000 bytes, SHA-256 {sha256(large)}) did not fit" in sentence
    assert said == [f"Warning: {sentence}\n"] * 2
    with pytest.raises(InvalidInput, match=f"the bundle lacks .*; copy that file to .*{place}"):
        load(str(theirs / "runs/0"))
    (theirs / place).write_bytes(large)
    assert load(str(theirs / "runs/0")).files["new"].read_bytes() == large


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        (f"inputs/{sha256(OLD)}", bytes.upper, "is not the .* old that the run read"),
        (f"inputs/{sha256(SHEET)}", lambda data: data[:-2], "is not the ../fleet list.csv"),
        ("runs/0/scenario.yaml", lambda data: data + b"seed: 1", "is not the .*my test.yaml"),
        ("runs/0/inputs.json", lambda data: data[:-1], "inputs.json: Invalid JSON"),
        ("runs/0/inputs.json", lambda data: data.replace(b"fleet/0", b"x"), "does not list"),
        ("runs/0/inputs.json", lambda data: data.replace(b'cell":0', b'cell":2'), "no such cell"),
        ("runs/0/inputs.json", None, "run .*runs/0/scenario.yaml instead"),
    ],
)
def test_a_changed_folder_is_not_repeated(mine, tmp_path, name, change, message):
    attach_without_running(mine, tmp_path / "out")
    export_and_unzip(tmp_path)
    path = tmp_path / "theirs" / name
    path.write_bytes(change(path.read_bytes())) if change else path.unlink()
    with pytest.raises(InvalidInput, match=message):
        load(str(tmp_path / "theirs/runs/0"))


def test_a_repeat_with_other_attacks_says_so(mine, tmp_path):
    attach_without_running(mine, tmp_path / "out")
    export_and_unzip(tmp_path)
    (mine / "mine.py").write_text("# new")
    variants = load(str(tmp_path / "theirs/runs/0")).variants()
    with kept_inputs(variants, {"PQOTA_ATTACKS": str(mine)}) as kept:
        assert "PQOTA_ATTACKS does not hold the attacks" in kept.variants[0].caveats[-1]


def test_an_attachment_that_was_replaced_is_not_exported(mine, tmp_path):
    attach_without_running(mine, tmp_path / "out")
    with zipfile.ZipFile(path := tmp_path / "out" / ATTACHMENTS) as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for name, data in (files | {f"inputs/{sha256(OLD)}": NEW}).items():
            archive.writestr(name, data)
    words = ["evidence", "export", "out", "--key", "lab.key", "--out", "e.zip"]
    assert "is not as the run wrote it" in pqota_in_process(*words, cwd=tmp_path, status=2).stderr
