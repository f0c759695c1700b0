import json
import os
import secrets
import ssl
import stat
from contextlib import closing
from dataclasses import replace

import pytest
import urllib3

from ota_core.package.image import Image
from ota_core.uptane.enrolment import ProvisioningFile
from ota_core.uptane.routes import Routes
from ota_service.client.service import ServiceClient
from ota_service.messages.programs import NewProgram
from pqota.stack.folder import DataFolder
from support.cloud import IDENTITY, Cloud
from support.command import pqota
from support.keys import suite_keys
from support.proxy import proxying


@pytest.fixture
def program(pqota_up):
    name = f"line-{secrets.token_hex(4)}"
    pqota_up.run("program", "create", name, "--suite", "ed25519")
    return name


def post(file, route, body):
    provisioning = ProvisioningFile.model_validate_json(file.read_bytes())
    url = provisioning.url + getattr(Routes(provisioning.program, provisioning.vehicle), route)
    context = ssl.create_default_context(cadata=provisioning.ca_certificate)
    with urllib3.PoolManager(ssl_context=context, retries=False, timeout=30) as pool:
        return pool.request("POST", url, body, headers={"Content-Type": "application/json"}).status


def activate(file, first_key=0):
    """Return something that signs as the vehicle's ECUs."""
    provisioning = ProvisioningFile.model_validate_json(file.read_bytes())
    keys = {ecu.id: suite_keys(IDENTITY, n) for n, ecu in enumerate(provisioning.ecus, first_key)}
    pems = {ecu: [key.public.to_pem() for key in listed] for ecu, listed in keys.items()}
    request = json.dumps({"token": provisioning.token, "public_keys": pems})
    assert post(file, "enrolment", request) == 204
    return Cloud(now=provisioning.time, identities=keys)


def test_creating_a_program_again_finishes_it_and_never_replaces_it(pqota_up):
    folder = DataFolder(pqota_up.data)
    url, token = folder.urls()["repository"], folder.token("repository")
    with closing(ServiceClient("repository", url, token)) as repository:
        repository.send("POST", "/v1/programs", NewProgram(id="half", suite="ed25519"))
    assert pqota_up.run("program", "create", "half").stdout.startswith("Created")
    assert pqota_up.run("program", "create", "half").stdout.startswith("There is already")
    other = pqota_up.run("program", "create", "half", "--suite", "ml-dsa-44", status=2)
    assert "signs with ed25519" in other.stderr
    pqota_up.enrol("half", "car", "gateway")
    lines = pqota_up.run("program", "list").stdout.splitlines()
    assert ["half", "ed25519", "1"] in [line.split() for line in lines]


def test_the_provisioning_file_is_private_and_numbers_repeated_hardware(pqota_up, program):
    file = pqota_up.enrol(program, "car", "gateway", "brake", "brake")
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    ecus = ProvisioningFile.model_validate_json(file.read_bytes()).ecus
    assert [(ecu.id, ecu.primary) for ecu in ecus] == [
        ("car/gateway", True),
        ("car#1/brake", False),
        ("car#2/brake", False),
    ]


def test_a_failed_enrolment_loses_no_token(pqota_up, program):
    file = pqota_up.enrol(program, "car", "gateway")
    options = ["--program", program, "--primary", "gateway", "--out"]
    pqota_up.run("vehicle", "enrol", "car", *options, "absent/car.json", status=2)
    pqota_up.run("vehicle", "enrol", "van", *options, file, status=2)
    activate(file)
    before = file.read_bytes()
    pqota_up.run("vehicle", "enrol", "car", *options, file, status=2)
    assert file.read_bytes() == before
    assert not list(pqota_up.folder.glob(".*.draft"))


def test_a_release_is_followed_from_publication_to_the_signed_report(pqota_up, program):
    label = "[b]1.10[/b]"
    pqota_up.publish(program, b"brake", "brake", 2, "--label", label, "--requires", "gateway>=3")
    pqota_up.publish(program, b"gateway", "gateway", 3, "--no-assign", "--conflicts", "brake-1")
    file = pqota_up.enrol(program, "car", "gateway", "brake")
    assert [ecu["state"] for ecu in pqota_up.show(program, "car")["ecus"]] == [
        "held-back",
        "unassigned",
    ]
    pqota_up.run("release", "assign", "brake-2", "gateway-3", "--program", program)
    listed = json.loads(pqota_up.run("release", "list", "--program", program, "--json").stdout)
    brake, gateway = listed["images"]
    assert (brake["requires"], gateway["conflicts"]) == ({"gateway": 3}, ["brake-1"])

    car = activate(file)
    installed = Image(**{name: brake[name] for name in Image.model_fields})
    reports = [car.report("car/gateway"), car.report("car/brake", installed=installed)]
    assert post(file, "manifest", car.manifest("car", reports, waiting="\x1b[2Jmoving")) == 204
    shown = pqota_up.run("vehicle", "show", "car", "--program", program).stdout
    assert f"brake-2 (release 2, {label})  brake-2    up-to-date\n" in shown
    assert "waiting: \\x1b[2Jmoving\n" in shown
    fleet = pqota_up.run("vehicle", "list", "--program", program).stdout
    assert fleet.endswith("1 pending, 1 up-to-date\n")


def test_a_release_for_one_vehicle_leaves_the_others(pqota_up, program):
    for vehicle in ("car", "van"):
        pqota_up.enrol(program, vehicle, "gateway")
    pqota_up.publish(program, b"new", "gateway", 1, "--vehicle", "van")
    fleet = json.loads(pqota_up.run("vehicle", "list", "--program", program, "--json").stdout)
    assert [each["ecus"][0]["assigned"] for each in fleet["vehicles"]] == [None, "gateway-1"]


def test_firmware_has_any_name_and_may_be_empty(pqota_up, program):
    (path := pqota_up.folder / os.fsdecode(b"-a \xff\n.bin")).touch()
    with_real_streams = replace(pqota_up, pqota=pqota)
    assert ", 0 bytes" in with_real_streams.publish(program, path, "brake", 1).stdout


def test_a_spreadsheet_is_enrolled_whole_and_can_be_resumed(pqota_up, program, tmp_path):
    sheet, out = tmp_path / "fleet.csv", tmp_path / "files"
    rows = "Fleet\nVIN;HW;Primary\n001;brake;\n001;gateway;x\n002;gateway;x\n003;gateway;x\n"

    def enrol(text, *options, folder=out, status=0):
        sheet.write_text(text)
        words = ["vehicle", "import", sheet, "--program", program, "--out", folder, *options]
        done = pqota_up.run(*words, status=status)
        return done.stdout + done.stderr

    def tokens():
        return {file.stem: json.loads(file.read_text())["token"] for file in out.iterdir()}

    wider = "VIN,HW,Algorithms,Supported algorithms,Empty\n001,gateway,ed25519,ed25519,\n"
    warning = "columns 3 ('Algorithms') and 4 ('Supported algorithms') are not used."
    assert f"Warning: in {sheet}, {warning}" in enrol(wider, "--dry-run")
    assert "Enrolled 3 of 3" in enrol(rows)
    assert stat.S_IMODE((out / "001.json").stat().st_mode) == 0o600
    first = tokens()
    activate(out / "001.json")

    # A clash in the last row: the new vehicle above it is not enrolled, as the next run shows.
    clash = rows.replace("Primary\n", "Primary\n004;gateway;x\n") + "001;radio;\n"
    assert "fleet.csv:4: 001 is enrolled with other ECUs" in enrol(clash, status=2)
    assert "2 of those have no file" in enrol(rows, folder=tmp_path / "other")

    (out / "003.json").write_bytes(b"")  # as an interruption leaves it
    assert "Enrolled 2 of 4" in enrol(rows + "004;gateway;x\n")
    assert {name for name, token in tokens().items() if token == first.get(name)} == {"001", "002"}
    for number in (2, 3):
        activate(out / f"00{number}.json", first_key=number)
    assert "Would enrol 1 of 4" in enrol(rows + "004;radio;x\n", "--new-tokens", "--dry-run")
    assert pqota_up.show(program, "004")["ecus"][0]["hardware"] == "gateway"


def test_a_mistaken_release_gets_one_line_and_publishes_nothing(pqota_up, program):
    for complaint, image, options in [
        ("no vehicle 'bus'", b"x", ["--vehicle", "bus"]),
        ("in quotes", b"x", ["--requires", "gateway"]),
        ("own hardware", b"x", ["--requires", "brake>=1"]),
        ("not a valid name", b"x", ["--name", "../x"]),
        ("cannot be printed", b"x", ["--label", "a\nb"]),
        ("no program 'absent'", b"x", ["--program", "absent"]),
    ]:
        said = pqota_up.publish(program, image, "brake", 1, *options, status=2).stderr
        assert (complaint in said, said.count("\n")) == (True, 1), said
    assert pqota_up.run("release", "list", "--program", program).stdout.count("\n") == 1


@pytest.fixture
def variables(pqota_up):
    """They name the stack, as they would one on another machine."""
    named = {}
    for name in ("signer", "repository"):
        named[f"PQOTA_{name.upper()}_URL"] = DataFolder(pqota_up.data).urls()[name]
        named[f"PQOTA_{name.upper()}_TOKEN_FILE"] = str(pqota_up.data / name / "token")
    return named


@pytest.mark.parametrize(
    ("no_proxy", "by_folder", "proxied"),
    [("", False, True), ("127.0.0.1", False, False), ("*", False, False), ("", True, False)],
)
def test_only_a_stack_that_variables_name_is_reached_through_a_proxy(
    pqota_up, program, variables, no_proxy, by_folder, proxied
):
    words = ["program", "renew", program, *(["--data", pqota_up.data] if by_folder else [])]
    with proxying() as proxy:
        pqota_up.pqota(
            *words, cwd=pqota_up.folder, http_proxy=proxy.url, no_proxy=no_proxy, **variables
        )
    services = {variables["PQOTA_SIGNER_URL"], variables["PQOTA_REPOSITORY_URL"]}
    reached = {target.partition("/v1/")[0] for _, target in proxy.requests}
    assert reached == (services if proxied else set())


def test_commands_reach_a_stack_that_variables_name(program, variables, tmp_path):
    assert program in pqota("program", "list", cwd=tmp_path, **variables).stdout
    enrol = ["vehicle", "enrol", "car", "--program", program, "--primary", "a", "--out", "car.json"]
    assert "PQOTA_LISTEN" in pqota(*enrol, cwd=tmp_path, status=3, **variables).stderr
    assert not list(tmp_path.iterdir())
