"""Each of an ECU's files in turn is removed, truncated, or replaced by an older copy."""

import json
import shutil
import time

import pytest

pytestmark = pytest.mark.slow

SPARED = ["fuses.json", "identity.json", "state.json", "ucm.json", "vehicle.json"]


def remove(path, _earlier=None):
    path.unlink()


def truncate(path, _earlier=None):
    data = path.read_bytes()
    path.unlink()  # it may be a link
    path.write_bytes(data[: len(data) // 2])


def age(path, earlier):
    path.unlink()
    if earlier.exists():
        shutil.copy(earlier, path, follow_symlinks=False)


def keys(ecu):
    record = json.loads((ecu.state / "identity.json").read_text())
    device_key = json.loads((ecu.state / "fuses.json").read_text())["device_key"]
    return record["private_keys"], record["decryption_key"], device_key


def readmit(line, ecu):
    file = line.folder / "readmitted.json"
    file.write_text(line.operator.readmit(line.name, "car", ["car/gateway"]).model_dump_json())
    ecu.call("provision", file)


def updates(line, ecu, release):
    image = line.publish(release, size=100)
    ecu.call("update")
    assert (ecu.current(), line.seen().state) == (image, "up-to-date")


@pytest.fixture
def earlier(line, ecu, old):
    """A copy of the state folder at release 1. Since then, the ECU has installed release 2."""
    copy = shutil.copytree(ecu.state, line.folder / "earlier", symlinks=True)
    updates(line, ecu, 2)
    return copy


@pytest.mark.parametrize("damage", [remove, truncate, age])
def test_damage_to_any_one_file_heals(line, ecu, earlier, damage):
    line.operator.rotate(line.name, ["identity", "director/root", "image/root"])
    ecu.call("update")
    own, running = keys(ecu), ecu.current()
    assert own[0] != json.loads((earlier / "identity.json").read_text())["private_keys"]
    names = sorted(path.relative_to(ecu.state) for path in ecu.state.rglob("*") if path.is_file())
    assert {*SPARED, "current", "started.json", "image/2.root.json"} < set(map(str, names))
    for name in names:
        before = (path := ecu.state / name).read_bytes()
        damage(path, earlier / name)
        is_alarming = "root" in path.name and not (path.exists() and path.read_bytes() == before)
        assert ecu.status()["floor"] == 2, name
        if is_alarming:
            assert "untrusted-root" in ecu.call("update", status=1).stdout, name
        ecu.call("update")
        assert (ecu.current(), ecu.status()["floor"], keys(ecu)) == (running, 2, own), name
        for record in SPARED:
            assert (ecu.state / record).read_bytes() == (ecu.state / "spare" / record).read_bytes()
    updates(line, ecu, 3)


@pytest.mark.parametrize("damage", [remove, truncate])
@pytest.mark.parametrize("name", SPARED)
def test_damage_to_both_copies_names_a_way_that_works(line, blank, name, damage):
    ecu, file = blank, line.enrol("gateway")
    ecu.call("provision", file)
    updates(line, ecu, 1)
    copies = [ecu.state / name, ecu.state / "spare" / name]
    for path in copies:
        damage(path)
    if name != "ucm.json":
        before, said = ecu.files(), ecu.call("update", status=3).stderr
        assert (name in said, ecu.files()) == (True, before)
    if name == "vehicle.json":
        assert "`pqota-vehicle provision` with this vehicle's latest file" in said
        ecu.call("provision", file)
        assert ecu.files()[ecu.state / "identity.json"] == before[ecu.state / "identity.json"]
    elif name != "ucm.json":
        assert f"`pqota vehicle readmit car --program {line.name} --ecu car/gateway" in said
        if (name, damage) != ("identity.json", remove):
            ecu.call("provision", file, status=3)
            assert ecu.files() == before
        if name == "identity.json":
            assert "move any identity.json and spare/identity.json aside" in said
            for path in copies:
                path.unlink(missing_ok=True)
        else:
            assert f"with no floor: move {ecu.state} aside" in said
            ecu.state.rename(line.folder / "aside")
        readmit(line, ecu)
    assert ecu.status()["floor"] == (0 if name in ("state.json", "fuses.json") else 1)
    updates(line, ecu, 2)


@pytest.mark.parametrize("is_readmitted", [False, True])
def test_a_whole_folder_from_an_older_copy_names_a_way_that_works(
    line, ecu, earlier, caplog, is_readmitted
):
    for _ in range(3):
        ecu.call("update")
    own = keys(ecu)
    shutil.rmtree(ecu.state)
    earlier.rename(ecu.state)
    said = ecu.call("update", status=3).stdout
    assert "refused: the Director calls the report of car/gateway replayed" in said
    way = f"`pqota vehicle reset-counters car --program {line.name}`"
    assert ("{" in said, way in caplog.text) == (False, True)
    if is_readmitted:
        readmit(line, ecu)
    else:
        line.operator.repository.reset_counters(line.name, "car")
        time.sleep(1)  # as the command does
    updates(line, ecu, 3)
    assert keys(ecu) == own
    assert json.loads((ecu.state / "state.json").read_text())["state"]["report_counter"] < 2**32


def test_an_older_copy_with_replaced_keys_is_told_to_be_readmitted(line, ecu, earlier, caplog):
    line.operator.rotate(line.name, ["identity"])
    for _ in range(2):
        ecu.call("update")
    shutil.rmtree(ecu.state)
    earlier.rename(ecu.state)
    ecu.call("update", status=3)
    assert "`pqota vehicle readmit car" in caplog.text
    readmit(line, ecu)
    updates(line, ecu, 3)


@pytest.mark.parametrize("slots", [{}, {"slots": {"a": "a.img", "b": "b.img"}}])
def test_separate_fuses_hold_the_floor_against_a_whole_older_folder(line, blank, slots):
    ecu, apart = blank, blank.folder / "fuses/floor/state.json"
    ecu.configure(state_dir="state", fuses_dir="fuses", **slots)
    ecu.call("provision", line.enrol("gateway"))
    updates(line, ecu, 1)
    earlier = shutil.copytree(ecu.state, line.folder / "earlier", symlinks=True)
    updates(line, ecu, 2)
    running, kept = ecu.current(), apart.read_bytes()
    ecu.call("update")
    assert apart.read_bytes() == kept
    truncate(apart)
    ecu.call("boot")
    shutil.rmtree(ecu.state)
    earlier.rename(ecu.state)
    ecu.call("boot")
    assert (ecu.status()["floor"], ecu.current() == running) == (2, bool(slots))
    readmit(line, ecu)
    updates(line, ecu, 3)


def test_separate_fuses_hold_the_floor_through_a_new_provisioning(line, blank):
    blank.configure(state_dir="state", fuses_dir="fuses", slots={"a": "a.img", "b": "b.img"})
    blank.call("provision", line.enrol("gateway"))
    updates(line, blank, 2)
    shutil.rmtree(blank.state)
    readmit(line, blank)
    blank.call("update")
    assert blank.status()["floor"] == 2
    updates(line, blank, 3)


def test_an_edited_state_gives_way_to_its_spare(ecu, old, caplog):
    state = ecu.state / "state.json"
    state.write_text(state.read_text().replace('"floor":1', '"floor":9'))
    ecu.call("update")
    assert (ecu.status()["floor"], f"{state} is lost, damaged or old" in caplog.text) == (1, True)


def test_an_ecu_without_spares_gains_them_and_an_agent_without_may_overtake_them(
    line, ecu, earlier
):
    for spares in (None, earlier / "spare"):
        shutil.rmtree(ecu.state / "spare")
        if spares:
            spares.rename(ecu.state / "spare")
        ecu.call("boot")
        (ecu.state / "state.json").unlink()
        assert ecu.status()["floor"] == 2
        ecu.call("update")


def test_a_torn_root_is_not_taken_for_another_stacks(line, blank):
    blank.call("provision", file := line.enrol("gateway"))
    truncate(blank.state / "director/1.root.json")
    blank.call("provision", file)
