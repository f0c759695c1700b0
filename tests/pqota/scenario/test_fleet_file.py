import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ota_core import InvalidInput
from pqota.fleet.vehicles import lay_out_fleet
from pqota.scenario.loading import load
from pqota.scenario.spreadsheet.fleet_file import read_fleet
from support.encodings import TEXT_ENCODINGS

SHEET = """\
Test fleet, spring;;;;;
;;;;;
VIN;Hardware ID;Primary;Runs;Group;Link;Owner
007;gateway;WAHR;;;;Müller
007;brake;FALSCH;brake-1;;;
;;;;;
008;brake;;brake-1;;;
008;gateway;x;;;;
009;gateway;x;;;;
van-1;gateway;x;;vans;3G;
van-1;brake;;brake-1;;;
"""
SCENARIO = """\
signing: ed25519
images:
  brake-1: {hardware: brake, release: 1, size: 3 KiB}
  brake-2: {hardware: brake, release: 2, size: 3 KiB}
fleet:
  - {name: bus, count: 1, ecus: [{hardware: gateway, primary: true}]}
  - {name: sedan, file: fleet.csv, link: wifi}
steps:
  - {release: brake-2, vehicles: sedan}
  - wait: 1 day
  - expect: {running: brake-2, vehicles: sedan}
  - expect: {running: brake-1, vehicles: vans}
"""


@pytest.fixture
def loaded(scenario_file, tmp_path):
    def write(sheet=SHEET, scenario=SCENARIO):
        (tmp_path / "fleet.csv").write_bytes(sheet.encode("cp1252"))
        return load(str(scenario_file("", scenario)))

    return write


def test_listed_vehicles_keep_their_ids_and_steps_select_their_groups(loaded, run_all):
    groups = [(each.name, each.link, each.vehicle_ids) for each in loaded().scenario.fleet]
    assert groups == [
        ("bus", "lte", ["bus-1"]),
        ("sedan.1", "wifi", ["007", "008"]),
        ("sedan.2", "wifi", ["009"]),
        ("vans", "3g", ["van-1"]),
    ]
    [run] = run_all("", SCENARIO)
    assert run.passed
    updated = [each.id for each in run.vehicles if any(e.image == "brake-2" for e in each.ecus)]
    assert updated == ["007", "008"]


def test_a_number_of_vehicles_takes_the_first_and_invents_none(loaded):
    def ids(count):
        return list(lay_out_fleet(loaded().overridden(None, count).scenario))

    assert ids(1) == ["bus-1", "007", "009", "van-1"]
    assert ids(3) == ["bus-1", "bus-2", "bus-3", "007", "008", "009", "van-1"]
    with pytest.raises(InvalidInput, match="two vehicles have the id 'bus-2'"):
        loaded(SHEET.replace("009", "bus-2")).overridden(None, 2)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("009", "1.23E+16", "csv:9: a spreadsheet has turned the vehicle id into the number 1.23E"),
        ("009", "1,23457E+16", "csv:9: a spreadsheet has turned"),
        ("009", "", "csv:9: the vehicle is missing"),
        ("009", "../a", "csv:9: '../a' is not a valid name"),
        ("009", "bus-1", "yaml:5: two vehicles have the id 'bus-1'"),
        ("009;gateway", "009;#N/A", "csv:9: hardware: #N/A is a spreadsheet's error"),
        ("009;gateway", "009;Tür", "csv:9: hardware: not UTF-8"),
        ("009;gateway", "009;Gateway", "csv:9: 'Gateway' is 'gateway' on line 4"),
        ("009;gateway;x", "009;gateway;no", "csv:9: 009 has no Primary"),
        ("009;gateway;x", "009;gateway;maybe", "csv:9: primary: write 'yes' or 'no'"),
        ("009", "008", "csv:9: 008 has its Primary on line 8"),
        ("Müller", '"Müller', "csv:4: not valid CSV; check this row's quotes"),
        ("Müller", "Müller;A", "csv:4: there are more cells than headings"),
        ("Owner", "Vehicle", "csv:3: 'VIN' and 'Vehicle' both give the vehicle"),
        (
            "Owner",
            "Verificaton",
            "csv:3: column 7 ('Verificaton') would not be used: did you mean 'verification'?",
        ),
        (";;;;;\n008", "VIN;HW;Primary;Algorithms\n008", "csv:6: these headings differ from those"),
        (";;;;;\n008", "HW;VIN\n008", "csv:6: these headings differ from those on line 3"),
        ("van-1;gateway", "\nECU;Crypto\nvan-1;gateway", "csv:11: these headings differ"),
        ("VIN", "Car", "none of the first 20 lines has both headings"),
        ("008;brake;;brake-1", "008;brake;;brake-9", "csv:7: unknown image 'brake-9'"),
        ("3G", "4G", "csv:10: unknown link '4g'"),
        ("Link", "Client", "csv:10: client: unknown value '3G'"),
        ("009;gateway;x;;", "009;gateway;x;;Vans", "csv:10: the group 'vans' is 'Vans' elsewhere"),
        (
            "1;brake;;brake-1;",
            "1;brake;;brake-1;cars",
            "csv:11: group: van-1 has 'vans' on line 10",
        ),
        ("vans", "bus", "yaml:7: two groups are named 'bus'"),
        ("Test", "PK\3\4", "is a workbook; save it as 'CSV UTF-8'"),
        pytest.param("Müller", "\n" * 500_000, "limit of 500,000 lines", id="long"),
        pytest.param("Müller", ";" * 2000, "csv:4: there are more than 1,024 columns", id="wide"),
    ],
)
def test_a_mistake_is_named_with_its_line(loaded, old, new, message):
    with pytest.raises(InvalidInput) as caught:
        loaded(SHEET.replace(old, new))
    assert message in str(caught.value)


@pytest.mark.parametrize("encoding", ["cp1252", "cp1251", "cp850", "shift_jis", "gbk", "euc_kr"])
def test_an_unused_column_may_be_in_any_encoding(tmp_path, encoding):
    foreign = "Müller Иванов 山田".encode(encoding, "ignore")
    sheet = b"%b;VIN;HW\r\n%b;007;%b\r\n"
    (path := tmp_path / "fleet.csv").write_bytes(sheet % (foreign, foreign, "tür".encode()))
    assert [(each.id, each.ecus[0].hardware) for each in read_fleet(path).vehicles] == [
        ("007", "tür")
    ]
    path.write_bytes(sheet % (foreign, foreign, foreign))
    with pytest.raises(InvalidInput, match=f"^{path}:2: hardware: not UTF-8"):
        read_fleet(path)


@given(
    fleet=st.dictionaries(
        st.text("0019AB", min_size=1, max_size=17),
        st.lists(st.sampled_from(["007", "1.10", "tür", 'a;b,"c"', "車"]), min_size=1, max_size=3),
        min_size=1,
        max_size=4,
    ),
    order=st.permutations(range(4)),
    separator=st.sampled_from(",;\t"),
    ending=st.sampled_from(["\n", "\r\n", "\r"]),
    encoding=st.sampled_from(TEXT_ENCODINGS),
    title=st.sampled_from(["", "sep=;\n", '"Our" fleet; vehicle, list\n\n']),
    form=st.sampled_from(["{}", " {} ", '="{}"', "'{}"]),
    remark=st.text('ab",;\t\n'),
)
def test_any_spreadsheet_of_a_fleet_gives_that_fleet(
    tmp_path_factory, fleet, order, separator, ending, encoding, title, form, remark
):
    rows = [("Vehicle", " HW", "ROLE", "Remark")]
    for name, parts in fleet.items():
        roles = ["Primary", "Secondary", ""]
        rows += [(form.format(name), *ecu, remark) for ecu in zip(parts, roles, strict=False)]
        rows.append(("",) * 4)
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows([row[at] for at in order] for row in rows)
    path = tmp_path_factory.getbasetemp() / "any.csv"
    path.write_bytes((title + text.getvalue()).replace("\r\n", ending).encode(encoding))
    vehicles = read_fleet(path).vehicles
    assert {each.id: [ecu.hardware for ecu in each.ecus] for each in vehicles} == fleet
    assert all(each.ecus[0].primary for each in vehicles)
