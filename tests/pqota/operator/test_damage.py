"""Damage to a store: `pqota program check` names it, and the way that it names mends it."""

import json
import os
import shutil

import pytest
from sqlalchemy import text

from cloud_repo.__main__ import build_app
from oem_signer.__main__ import build_app as build_signer
from ota_core import Unavailable
from ota_service.messages.errors import Conflict
from ota_service.messages.programs import NewProgram
from ota_service.server.settings import Settings
from pqota.operator.checking import check
from support.cloud import PROGRAM, TOKEN, Supplier, delegation, running_cloud
from support.enrolled import enrolled_car
from support.in_process import operated_cloud

pytestmark = pytest.mark.slow

PUBLISH = f"release publish firmware --program {PROGRAM} --hardware-id brake --release 2"
ROTATE = f"keys rotate package --program {PROGRAM}"
SPOILS = {
    "flipped": lambda path: path.write_bytes(path.read_bytes().swapcase()),
    "cut": lambda path: os.truncate(path, 10),
    "lost": lambda path: path.unlink(),
}


@pytest.fixture
def cloud(tmp_path):
    (tmp_path / "firmware").write_bytes(b"later firmware")
    with operated_cloud(tmp_path) as running:
        yield running


def blobs(cloud, folder, image="brake-2"):
    """Its package, and then any ciphertext."""
    held = cloud.link.holdings(PROGRAM).packages
    return [folder / "blobs" / PROGRAM / each.sha256 for each in held if each.image == image]


def faults(cloud):
    return [fault for each in check(cloud.operator, None) for fault in each.faults]


@pytest.mark.parametrize(
    ("spoil", "option", "which"),
    [
        *((spoil, "", 0) for spoil in SPOILS),
        ("flipped", "--encrypt", 0),
        ("flipped", "--encrypt", 1),
    ],
)
def test_publishing_again_mends_a_package(cloud, tmp_path, spoil, option, which):
    with enrolled_car(cloud) as car:
        car.update()
        cloud.run(f"{PUBLISH} {option}")
        before = blobs(cloud, tmp_path)
        cloud.run(f"{PUBLISH} {option}")
        assert blobs(cloud, tmp_path) == before
        SPOILS[spoil](before[which])
        assert "the package of brake-2 is lost or damaged" in cloud.run("program check", 1).stdout
        cloud.run(f"{PUBLISH} {option}")
        assert "the stores agree" in cloud.run("program check").stdout
        assert not before[which].exists()
        cloud.run(ROTATE)
        car.update()
        assert car.runs("brake") == b"later firmware"


@pytest.mark.parametrize(
    ("remedy", "says"),
    [
        ("backup recover", "no longer listed; `pqota release publish`: brake-2\n"),
        (f"release withdraw brake-2 --program {PROGRAM}", "Withdrew brake-2\n"),
    ],
)
def test_a_package_that_cannot_be_mended_need_not_block_a_rotation(cloud, tmp_path, remedy, says):
    cloud.run(f"{PUBLISH} --no-assign")
    SPOILS["flipped"](*blobs(cloud, tmp_path))
    for option in ("--dry-run", ""):
        assert "brake-2 are lost or damaged" in cloud.run(f"{ROTATE} {option}", 2).stderr
    assert says in cloud.run(remedy).stdout
    cloud.run(ROTATE)
    assert faults(cloud) == []


def test_a_recovery_mends_a_ciphertext(cloud, tmp_path):
    cloud.run(f"{PUBLISH} --encrypt")
    SPOILS["flipped"](blobs(cloud, tmp_path)[1])
    cloud.run("backup recover")
    assert (len(blobs(cloud, tmp_path)), faults(cloud)) == (2, [])


@pytest.mark.parametrize("is_lost", [False, True])
def test_a_release_that_was_saved_but_not_pushed(cloud, tmp_path, monkeypatch, is_lost):
    with monkeypatch.context() as patch:
        patch.setattr(cloud.link, "publish", lambda *_: None)
        target = cloud.add_image("brake-2", b"later firmware", release=2)
    (fault,) = faults(cloud)
    assert "differ in Image Targets" in fault
    if is_lost:
        (tmp_path / "blobs" / PROGRAM / target.sha256).unlink()
    cloud.run(PUBLISH if is_lost else f"program renew {PROGRAM}")
    assert faults(cloud) == []


def test_a_suppliers_damaged_package_is_named_and_not_encrypted(cloud, tmp_path):
    cloud.delegate([delegation("*", acme := Supplier(cloud, "acme", 0))])
    acme.publish(target := acme.package("brake-2"))
    SPOILS["flipped"](*blobs(cloud, tmp_path))
    assert "brake-2 is lost or damaged" in faults(cloud)[0]
    with pytest.raises(Conflict, match="is damaged"):
        acme.publish(target.model_copy(update={"is_encrypted": True}))
    acme.publish(acme.package("brake-2"))
    assert faults(cloud) == []


@pytest.mark.parametrize(
    ("statement", "fault"),
    [
        ("DELETE FROM online_keys WHERE role = 'director/time'", "lacks the director/time keys"),
        ("UPDATE online_keys SET private_pem = 'x'", "cannot be read"),
        ("DELETE FROM metadata WHERE role = 'snapshot'", "1.snapshot.json is lost or damaged"),
        ("DELETE FROM metadata WHERE role = 'root'", "differ in Director Roots and Image Roots"),
        ("UPDATE metadata SET content = x'ff' WHERE role = 'targets'", "cannot be read"),
    ],
)
def test_damage_in_the_database_is_named(cloud, statement, fault):
    with cloud.database.writing() as session:
        session.execute(text(statement))
    (found,) = json.loads(cloud.run(f"program check {PROGRAM} --json", 1).stdout)["programs"]
    assert fault in found["faults"][0]


def test_damage_to_the_signers_record_is_named_and_no_second_program_is_made(cloud, tmp_path):
    path, record = tmp_path / "vault" / f"{PROGRAM}.json", cloud.vault.load(PROGRAM)
    keys = record.private_keys | {"image/package": record.private_keys["image/root"]}
    cloud.vault.save(record.model_copy(update={"private_keys": keys}))
    assert faults(cloud) == ["the signer's image/package keys are not those that its Root lists"]
    os.truncate(path, 100)
    assert faults(cloud)[0].startswith("the signer's record is damaged")
    path.unlink()
    assert "the signer has lost" in cloud.run(f"program create {PROGRAM}", 2).stderr
    cloud.vault.save(record.model_copy(update={"id": "van"}))
    assert "the database has lost" in cloud.run("program create van", 2).stderr
    assert faults(cloud) == [
        "the signer's record, with its keys, is missing",
        "the signer has it, and the database does not",
    ]


def zero_a_page(path):
    with path.open("r+b") as file:
        file.seek(-4096, os.SEEK_END)
        file.write(bytes(4096))


@pytest.mark.parametrize(
    ("spoil", "complaint"),
    [
        (SPOILS["lost"], "is lost"),
        (lambda path: os.truncate(path, 0), "is lost"),
        (SPOILS["cut"], "is damaged"),
        (lambda path: os.truncate(path, 8192), "is damaged"),
        (zero_a_page, "is damaged"),
    ],
)
def test_the_repository_does_not_start_without_its_database(tmp_path, spoil, complaint):
    with running_cloud(tmp_path) as cloud:
        cloud.create()
        cloud.add_image("brake-1")
    spoil(tmp_path / "repository.sqlite")
    for _ in range(2):
        with pytest.raises(Unavailable, match=f"the database {complaint}"):
            build_app(Settings({"PQOTA_DATA_DIR": str(tmp_path)}))


def test_the_signer_does_not_start_beside_a_repository_that_began_afresh(tmp_path):
    def start(cloud):
        given = {"DATA_DIR": tmp_path, "REPOSITORY_URL": cloud.url, "REPOSITORY_TOKEN": TOKEN}
        return build_signer(Settings({f"PQOTA_{name}": str(given[name]) for name in given}))

    (folder := tmp_path / "repository").mkdir()
    with running_cloud(folder, vault=tmp_path / "programs") as cloud:
        cloud.create()
        cloud.create(program="van")
    assert start(cloud)  # while the repository is down
    shutil.rmtree(folder)
    folder.mkdir()
    with running_cloud(folder) as cloud:
        with pytest.raises(Unavailable, match=f"knows nothing of {PROGRAM}, van"):
            start(cloud)
        cloud.service.programs.create(NewProgram(id="van", suite="ed25519"))
        assert start(cloud)
