"""The provisioning file, its single-use token, and the settings."""

import json
import socket
import tomllib

import pytest

from ota_core.uptane.enrolment import ProvisionedEcu
from support.agent import Ecu, Line, in_process
from support.encodings import TEXT_ENCODINGS
from vehicle_client.board.settings import DEFAULT_PATH, AgentSettings, first_settings


def test_token_works_for_one_ecu_and_is_not_kept(line, blank, tmp_path):
    file = line.enrol("gateway")
    blank.call("provision", file)
    token = json.loads(file.read_text())["token"].encode()
    assert not any(token in content for content in blank.files().values())

    clone = Ecu(tmp_path / "clone")
    assert "token has been used already" in clone.run("provision", file, status=2).stderr
    line.publish(1)
    assert "failed: " in clone.call("update", status=3).stdout
    assert clone.status()["installed"] is None

    before = blank.files()
    blank.call("provision", file)  # its reply might have been lost
    assert blank.files() == before
    assert "installed" in blank.call("update").stdout


def test_voided_file_is_refused_and_changes_nothing_later(line, blank):
    voided, current = line.enrol("gateway"), line.enrol("gateway")
    assert "not the current enrolment token" in blank.call("provision", voided, status=2).stderr
    blank.call("provision", current)
    before = blank.files()
    blank.call("provision", voided, status=2)
    assert blank.files() == before


def test_provisioning_without_a_network_can_be_finished_later(pqota_up, line, blank):
    file = line.enrol("gateway")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"https://127.0.0.1:{closed.getsockname()[1]}"
        blank.configure(server={"url": url})
        said = blank.call("provision", file, status=3).stderr
    assert said.endswith(f"run this again: {url} did not answer (Connection refused)\n")
    blank.configure(server={"url": pqota_up.url})
    blank.call("provision", file)
    assert blank.call("update").stdout == "up to date\n"


def test_ecu_keeps_its_identity_against_another_vehicles_file(line, ecu):
    before = ecu.files()
    ecu.configure(ecu="gateway")
    before[ecu.config] = ecu.config.read_bytes()
    said = ecu.call("provision", line.enrol("gateway", vehicle="other"), status=2).stderr
    assert "already provisioned as car/gateway" in said
    assert ecu.files() == before


def test_ecu_refuses_a_namesake_from_another_stack(line, ecu, tmp_path):
    file = Line(line.operator, tmp_path).enrol("gateway")
    file.write_text(json.dumps(json.loads(file.read_text()) | {"program": line.name}))
    assert "under other Roots" in ecu.call("provision", file, status=2).stderr


def test_bad_provisioning_files_write_nothing(line, blank):
    file = line.enrol("gateway")
    text = file.read_text()
    good = json.loads(text)
    director, image = good["metadata"]["director"], good["metadata"]["image"]
    forged = {"root.json": image["root.json"].replace('"version":1', '"version":2')}
    changes = {
        "format: Input should be 1": {"format": 2},
        "vehicle: '../x' is not a valid name": {"vehicle": "../x"},
        "suite: ": {"suite": "rot13"},
        "not an http:// or https:// address": {"url": "ftp://127.0.0.1"},
        "CA certificate cannot be read": {"ca_certificate": "née"},
        "token: ": {"token": "x" * 1000},
        "exactly one Primary": {"ecus": []},
        "no Image Root": {"metadata": {"director": director}},
        "untrusted-root: Image Root": {"metadata": {"director": director, "image": forged}},
        "is missing": {"metadata": {"director": image, "image": director}},
    }
    cases = {said: json.dumps(good | change).encode() for said, change in changes.items()}
    cases |= {"is empty": b"", "Invalid JSON": text[:500].encode(), "not a UTF-8": b"\xff\xfe\0"}
    for said, content in cases.items():
        file.write_bytes(content)
        errors = blank.call("provision", file, status=2).stderr
        assert said in errors
        assert good["token"] not in errors
    assert "not a regular file" in blank.call("provision", blank.folder, status=2).stderr
    assert "No such file" in blank.call("provision", blank.folder / "none", status=2).stderr
    assert list(blank.folder.iterdir()) == []


def test_first_settings_name_the_ecu_whatever_its_name(line, blank):
    hardware = 'br"ake\\ 🚗'
    file = line.enrol("gateway", hardware)
    assert "choose from" in blank.call("provision", file, "--ecu", "x", status=2).stderr
    blank.call("provision", file, "--ecu", hardware)
    assert tomllib.loads(blank.config.read_text())["ecu"] == f"car/{hardware}"
    assert "--ecu names" in blank.call("provision", file, "--ecu", "gateway", status=2).stderr
    assert "is a Secondary" in blank.call("update", status=2).stderr


def test_first_settings_in_etc_keep_the_state_where_the_unit_expects_it():
    ecu = ProvisionedEcu(id="car/gateway", hardware="gateway", primary=True)
    assert tomllib.loads(first_settings(DEFAULT_PATH, ecu, []))["state_dir"] == "/var/lib/pqota"


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("state_dir = ", "not valid TOML"),
        ("\udcff", "1: not a UTF-8 or UTF-16"),
        ("format = 2", "1: format: it should be 1"),
        ('stat_dir = "x"', "did you mean 'state_dir'?"),
        ('[hooks]\nhelth = "true"', "did you mean 'health'?"),
        ('[hooks]\nhealth = "echo \'"', "2: health: No closing quotation"),
        ('[hooks]\nhealth = ["a\\u0000"]', "NUL"),
        ('state_dir = "a\\u0000"', "NUL"),
        ("[server]\npoll_seconds = 0", "2: poll_seconds: "),
        ("[server]\npoll_seconds = nan", "2: poll_seconds: "),
        ("[server]\npoll_seconds = true", "2: poll_seconds: "),
        ('[server]\nurl = "localhost"', "not an http:// or https:// address"),
        ('[server]\nmirrors = ["http://localhost/?a"]', "a query"),
        ("[server]\npoll_seconds = 36h", "2: not valid TOML: cannot read 36h; all but a plain"),
        ('[server]\npoll_seconds = "1,500"', "2: poll_seconds: '1,500' is ambiguous"),
        ('\nmetadata_limit = "8 K"', "2: metadata_limit: 'K' is ambiguous; write 'kB' or 'KiB'"),
        ('ecu = "a"\n\necu = "b"', "3: not valid TOML: ecu is given twice"),
        ('[Hooks]\nhealth = "a"\nHealth = "b"', "3: 'health' is given twice"),
        ('[secondaries]\n"a.b" = "http://a"\n"car/b" = "b"', "3: car/b: "),
        pytest.param("a." * 100_000 + "a = 1", "1: nested more than 20", id="dotted"),
        pytest.param("a = " + "[" * 100_000, "nested more than 20", id="nested"),
        pytest.param("a = " + "1" * 100_000, "too many digits", id="digits"),
        pytest.param("#" * 300_000, "limit of 262,144 bytes", id="large"),
        ("listen = 8410", "write HOST:PORT"),
        ('verification = "none"', "choose from: full, partial"),
        ('[slots]\na = "x"', "1: 'b' is missing"),
        ('[slots]\na = "x"\nb = "./y/../x"', "the same place"),
        ('[slots]\na = "x"\nb = "."', "not a file or a block device"),
    ],
)
def test_bad_settings_are_named(blank, text, said):
    blank.config.write_bytes(text.encode(errors="surrogateescape"))
    errors = blank.call("update", status=2).stderr
    assert errors.startswith(f"pqota-vehicle: {blank.config}")
    assert said in errors
    assert list(blank.folder.iterdir()) == [blank.config]


@pytest.mark.parametrize("encoding", TEXT_ENCODINGS)
def test_settings_read_the_same_however_they_were_written(tmp_path, encoding):
    (path := tmp_path / "vehicle.toml").write_text(
        'verification = "partial"\nmetadata_limit = 1536\nalgorithms = ["ed25519"]\n'
        'state_dir = "s"\n[server]\npoll_seconds = 129600\nretry_seconds = 1.5\n'
        '[hooks]\nhealth = ["test", "-e", "a "]\n'
    )
    plain = AgentSettings.load(path)
    typed = (
        'Verification = " Partial"\r\nMetadata-Limit =\u00a0"1,5 kib"\r\nalgorithms = "Ed25519"\r\n'
        'STATE_DIR = "s "\r\n[Server]\r\npoll_seconds = "36h"\r\nretry_seconds = "1,5"\r\n'
        "[hooks]\r\nhealth = 'test\u00a0-e \"a \"'"
    )
    path.write_bytes(typed.encode(encoding))
    assert AgentSettings.load(path) == plain


def test_commands_say_what_comes_first(blank):
    assert "No such file" in blank.call("status", status=2).stderr
    blank.configure(format=1)
    for command in ("status", "update", "boot"):
        assert "run `pqota-vehicle provision` first" in blank.call(command, status=2).stderr
    assert list(blank.folder.iterdir()) == [blank.config]
    assert "usage: " in in_process(status=2).stderr
    assert "usage: pqota-vehicle update" in in_process("update", "--force", status=2).stderr


def test_primary_cannot_be_set_to_verify_less(ecu):
    ecu.configure(verification="partial")
    assert "always does full verification" in ecu.call("update", status=2).stderr
