"""The operator's attack and key commands, against the real agent on a standing stack."""

import json

import pytest

from support.agent import Ecu


@pytest.fixture
def pqota(pqota_up, line):
    def run(*arguments, status=0):
        return pqota_up.run(*arguments, "--program", line.name, status=status)

    return run


def test_an_attack_shows_in_the_agents_status_and_ends_on_request(pqota, line, ecu, old, tmp_path):
    line.publish(2)
    ecu.call("update")
    pqota("attack", "save", "--vehicle=car", "--out", capture := tmp_path / "car.zip")
    started = pqota("attack", "start", "rollback", "--vehicle=car", "--capture", capture)
    assert "gateway-1" in started.stdout
    ecu.call("update", status=1)
    assert "metadata-rollback" in ecu.call("status").stdout
    assert "timestamp.json" in pqota("attack", "stop", "--vehicle=car").stdout
    ecu.call("update")
    assert [each.code for each in line.seen().rejections] == ["metadata-rollback"]
    pointless = pqota("attack", "start", "rollback", "--vehicle=car", "--image=gateway-2")
    assert ["already" in each.stderr for each in (started, pointless)] == [False, True]
    for vehicle, kind, complaint in (
        ("car", "quantum", "pqota run"),
        ("van", "drop", "no vehicle"),
    ):
        assert complaint in pqota("attack", "start", kind, "--vehicle", vehicle, status=2).stderr


def test_a_rotation_names_whom_it_would_strand_and_waits_for_its_flag(pqota, line, ecu):
    ecu.configure(algorithms=["ecdsa-p256"])
    ecu.call("update")
    refused = pqota("keys", "rotate", "all", "--to=ml-dsa-65", status=1)
    assert ("car/gateway" in refused.stdout, "--strand" in refused.stderr) == (True, True)
    ecu.call("update")
    pqota("keys", "rotate", "all", "--to=ml-dsa-65", "--strand")
    assert "unsupported-algorithm" in ecu.call("update", status=1).stdout
    ecu.configure(algorithms=["ecdsa-p256", "ml-dsa-65"])
    ecu.call("update")


def test_a_replaced_ecu_is_readmitted_and_takes_an_encrypted_release(pqota, line, ecu, tmp_path):
    ecu.call("update")
    (tmp_path / "secret.bin").write_bytes(b"secret" * 1000)
    details = ("--hardware-id=gateway", "--release=1", "--encrypt")
    pqota("release", "publish", tmp_path / "secret.bin", *details)
    pqota("vehicle", "readmit", "car", "--ecu=gateway", "--out", file := tmp_path / "new.json")
    new = Ecu(tmp_path / "new")
    new.call("provision", file)
    new.call("update")
    assert (new.state / "current").read_bytes() == b"secret" * 1000
    assert "weakest recipient: ml-kem-768+x25519" in pqota("release", "list").stdout
    ecu.call("update", status=3)
    shown = json.loads(pqota("vehicle", "show", "car", "--json").stdout)
    assert shown["refused"]["code"] == "bad-signature"
