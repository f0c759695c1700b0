import contextlib
import json
import random
import stat
import struct
import sys
import zipfile
import zlib
from datetime import UTC, datetime
from pathlib import Path

import pytest

from ota_core.crypto.algorithms import algorithm_named
from ota_core.errors import InvalidInput, Rejected
from ota_core.keys.pairs import ExportableKey
from ota_core.uptane.envelope import seal
from ota_core.uptane.tuf_keys import signers
from pqota.cli import main
from pqota.evidence import bundle
from pqota.results.folder import ATTACHMENTS, OUTPUTS, write_attachments

NOW = datetime(2030, 1, 2, tzinfo=UTC)
KEYS = [ExportableKey.generate(algorithm_named(name)) for name in ("ed25519", "ml-dsa-44")]
PUBLIC = [key.public for key in KEYS]


@pytest.fixture
def folder(tmp_path):
    (folder := tmp_path / "pqota-out").mkdir()
    for name in OUTPUTS:
        (folder / name).write_text(f"this is {name}\n" * 30_000)
    outputs = {name: folder / name for name in OUTPUTS}
    write_attachments(folder / ATTACHMENTS, {"runs/0/scenario.yaml": b"steps"}, outputs)
    return folder


@pytest.fixture
def exported(folder, tmp_path):
    bundle.export(folder, path := tmp_path / "evidence.zip", KEYS, NOW)
    return path


def contents(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def repack(path, changes):
    files = contents(path) | changes
    with zipfile.ZipFile(path, "w") as archive:
        for name, data in files.items():
            if data is not None:
                archive.writestr(name, data)


def rejection(path, keys=PUBLIC):
    with pytest.raises(Rejected) as caught:
        bundle.verify(path, keys)
    return str(caught.value)


def test_a_bundle_holds_the_run_and_nothing_else(folder, tmp_path):
    (folder / "lab.key").write_text("a secret")
    bundle.export(folder, path := tmp_path / "e.zip", KEYS, NOW)
    assert set(contents(path)) == {*OUTPUTS, "runs/0/scenario.yaml", "manifest.json"}
    assert contents(path)["events.jsonl"] == (folder / "events.jsonl").read_bytes()
    assert bundle.verify(path, PUBLIC).manifest.exported == NOW
    repack(path, {})
    assert bundle.verify(path, PUBLIC[:1]).unchecked_signatures == 1


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"runs/0/scenario.yaml": b"stepz"}, "hash-mismatch: altered: runs/0/scenario.yaml"),
        ({"results.json": b""}, "hash-mismatch: altered: results.json"),
        ({"runs/0/scenario.yaml": b"steps+"}, "hash-mismatch: altered: runs/0/scenario.yaml"),
        ({"a.txt": b"", "junit.xml": None}, "hash-mismatch: added: a.txt; removed: junit.xml"),
        ({"manifest.json": None}, "not an evidence bundle"),
        ({"manifest.json": b"[" * 100_000}, "malformed: manifest.json"),
        ({"manifest.json": b" " * (16 * 1024**2 + 1)}, "too-large"),
        *(({name: b""}, "not a plain, relative") for name in ("../x", "/x", "a\\b", "\x1b[2J")),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_changed_bundle_is_rejected(exported, changes, message):
    repack(exported, changes)
    assert message in rejection(exported)


@pytest.mark.parametrize(
    ("change", "keys", "message"),
    [
        ({}, KEYS[:1], "pq-signature-missing"),
        ({}, [ExportableKey.generate(KEYS[0].algorithm), KEYS[1]], "bad-signature"),
        ({"format": 2}, KEYS, "it has format 2, and this pqota reads format 1"),
        ({"type": "targets"}, KEYS, "malformed"),
    ],
)
def test_the_list_needs_every_key_and_the_known_format(exported, change, keys, message):
    signed = json.loads(contents(exported)["manifest.json"])["signed"]
    repack(exported, {"manifest.json": seal(signed | change, signers(keys))})
    assert message in rejection(exported)


def test_the_list_cannot_be_edited_to_match(exported):
    manifest = json.loads(contents(exported)["manifest.json"])
    del manifest["signed"]["files"]["junit.xml"]
    repack(exported, {"manifest.json": json.dumps(manifest), "junit.xml": None})
    assert rejection(exported).startswith("bad-signature")


@pytest.mark.parametrize(
    ("attributes", "message"),
    [
        ({"external_attr": (stat.S_IFLNK | 0o777) << 16}, "not a regular file"),
        ({"compress_type": zipfile.ZIP_BZIP2}, "packed again"),
        ({"extra": struct.pack("<HH", 0xCAFE, 0)}, "packed again"),
    ],
)
def test_a_listed_file_cannot_come_in_another_form(exported, attributes, message):
    data, entry = contents(exported)["junit.xml"], zipfile.ZipInfo("junit.xml")
    for name, value in attributes.items():
        setattr(entry, name, value)
    repack(exported, {"junit.xml": None, entry: data})
    assert message in rejection(exported)


def test_a_second_file_of_one_name_is_rejected(exported):
    with zipfile.ZipFile(exported, "a") as archive, pytest.warns(UserWarning, match="Duplicate"):
        archive.writestr("results.json", "{}")
    assert "results.json is in it twice" in rejection(exported)


def test_a_file_cannot_hide_from_the_index(exported):
    with zipfile.ZipFile(exported, "a") as archive:
        archive.writestr("hidden.txt", "x")
        archive.filelist.pop()
    assert "belong to no file" in rejection(exported)


def test_data_cannot_hide_behind_a_stated_length(exported):
    with zipfile.ZipFile(exported) as archive:
        honest = archive.getinfo("junit.xml")
    files = contents(exported)
    with zipfile.ZipFile(exported, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data + b"\0" * 5_000_000 if name == "junit.xml" else data)
        bomb = archive.getinfo("junit.xml")
    sizes = struct.Struct("<III")
    stated = sizes.pack(bomb.CRC, bomb.compress_size, bomb.file_size)
    lie = sizes.pack(zlib.crc32(files["junit.xml"]), bomb.compress_size, honest.file_size)
    exported.write_bytes(exported.read_bytes().replace(stated, lie))
    assert "junit.xml is longer than the archive says" in rejection(exported)


def test_no_damage_gets_past_or_crashes_the_check(folder, tmp_path):
    outputs = {name: folder / name for name in OUTPUTS}
    for path in outputs.values():
        path.write_text("short")
    write_attachments(folder / ATTACHMENTS, {}, outputs)
    bundle.export(folder, path := tmp_path / "e.zip", KEYS[:1], NOW)
    sound, files, chance = path.read_bytes(), contents(path), random.Random(1)
    for at in range(len(sound)):
        flipped = bytes([sound[at] ^ 1 << chance.randrange(8)])
        path.write_bytes(sound[:at] + flipped + sound[at + 1 :])
        with contextlib.suppress(Rejected):
            bundle.verify(path, PUBLIC[:1])
            assert contents(path) == files  # the bit was a date's, or the like
    for damaged in (sound[:-1], sound[:100], b"x" + sound, sound + b"x", b"text"):
        path.write_bytes(damaged)
        assert rejection(path, PUBLIC[:1]).startswith("malformed")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("results.json", "{}", "results.json is not as the run wrote it"),
        ("events.jsonl", None, "cannot read"),
        (ATTACHMENTS, None, "is not the output of a run"),
        (ATTACHMENTS, "text", "not a zip file"),
    ],
)
def test_only_a_whole_run_is_exported(folder, tmp_path, name, content, message):
    (folder / name).write_text(content) if content else (folder / name).unlink()
    with pytest.raises(InvalidInput, match=message):
        bundle.export(folder, tmp_path / "e.zip", KEYS, NOW)
    assert list(tmp_path.iterdir()) == [folder]


def test_the_commands(folder, tmp_path, monkeypatch, capsys):
    def run(line):
        monkeypatch.setattr(sys, "argv", ["pqota", "evidence", *line.split()])
        with pytest.raises(SystemExit) as end:
            main()
        return end.value.code, "".join(capsys.readouterr())

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("signal.signal", lambda *_: None)
    for name, key in zip("ab", KEYS, strict=True):
        Path(f"{name}.key").write_text(key.to_pem())
        Path(f"{name}.pub").write_text(key.public.to_pem())

    assert run("export --key a.key --key b.key --out e.zip")[0] == 0
    status, said = run("verify e.zip --key a.pub --key b.pub")
    assert (status, said.startswith("OK: 5 files"), PUBLIC[1].fingerprint in said) == (
        0,
        True,
        True,
    )
    assert "Not checked: 1 more" in run("verify e.zip --key a.pub")[1]
    for line, message in [
        ("export --key a.key --out e.zip", "already exists"),
        ("export --key a.pub --out f.zip", "give the private one"),
        ("verify absent.zip --key a.pub", "cannot read absent.zip"),
    ]:
        status, said = run(line)
        assert (status, message in said) == (2, True)
    repack(Path("e.zip"), {"junit.xml": None})
    status, said = run("verify e.zip --key a.pub --json")
    assert (status, json.loads(said)["rejection"]) == (1, "hash-mismatch")
