"""A board's file is foreign input."""

import csv
import json
import re

import pytest
from typer.testing import CliRunner

from ota_core import InvalidInput
from pqota.bench.report import files, tables, text
from pqota.bench.results import read_board_run
from pqota.cli.tree import app

TIMES = {"peers dilithium2 cold time": 777}
SIZES = {"exchange x25519 kem stack": 1234}


def first(**fields):
    return lambda made: made["measurements"][0].update(fields)


@pytest.mark.parametrize(
    ("change", "problem"),
    [
        (lambda made: made.update(format=2), "has format 2; this pqota reads format 1"),
        (lambda made: made.pop("tool"), "was not written by `pqota-verify bench`"),
        (lambda made: made.update(measurements=[]), "holds no measurements"),
        (lambda made: made["measurements"].append(made["measurements"][0]), "listed twice"),
        (lambda made: made["machine"].pop("emulator"), "machine.emulator: Field required"),
        (lambda made: made["machine"].update(emulator="QEMU"), "times from an emulator"),
        (lambda made: made["machine"].update(emulator=""), "times from an emulator"),
        (first(values=[1, 0]), "measurements.0.values.1: Input should be greater"),
        (first(values=[1, float("nan")]), "measurements.0.values.1"),
        (first(values=["1", "2"]), "measurements.0.values.0"),
        (first(values=[1]), "at least two"),
        (first(unit="ms"), "measurements.0.unit"),
        (first(algorithm="=1+1"), "measurements.0.algorithm"),
        (lambda made: made["measurements"][1].update(unit="us", values=[1, 2]), "the same number"),
    ],
)
def test_a_wrong_file(tmp_path, document, change, problem):
    path, made = tmp_path / "board.json", document(TIMES, SIZES)
    path.write_text(json.dumps(made))
    assert read_board_run(path).basis == "measured"
    change(made)
    path.write_text(json.dumps(made))
    with pytest.raises(InvalidInput, match=f"board.json.*{re.escape(problem)}"):
        read_board_run(path)


@pytest.mark.parametrize(
    ("content", "problem"),
    [
        (b"", "is empty"),
        (b'{"format": 1, "to', "is not JSON, or is cut short"),
        (b"\xff\x00\x01", "not a UTF-8 or UTF-16 text file"),
        (100_000 * b"[", "is not JSON"),
        (b"[]", "was not written by"),
    ],
    ids=["empty", "cut", "binary", "deep", "list"],
)
def test_a_file_that_is_no_run(tmp_path, content, problem):
    (tmp_path / "board.json").write_bytes(content)
    with pytest.raises(InvalidInput, match=problem):
        read_board_run(tmp_path / "board.json")


@pytest.mark.parametrize(
    ("arguments", "problem"),
    [
        (["--import", "absent.json"], "cannot read absent.json"),
        (["--import", "bench.json", "--out", "."], "would replace bench.json"),
        (["--out", "bench.json"], "is not a folder"),
        (["--full", "--repetitions", "9"], "not both"),
    ],
)
def test_mistakes_are_found_before_the_run(tmp_path, monkeypatch, document, arguments, problem):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "bench.json").write_text(json.dumps(document(TIMES)))
    result = CliRunner().invoke(app, ["bench", *arguments])
    assert isinstance(result.exception, InvalidInput)
    assert problem in str(result.exception)
    assert (result.output, [path.name for path in tmp_path.iterdir()]) == ("", ["bench.json"])


def every_output(runs, folder):
    named = tables.named(runs)
    files.write_outputs(named, folder)
    terminal = "\n".join(line for table in tables.summary(named) for line in text.plain(table))
    return {path.suffix: path.read_text() for path in folder.iterdir()} | {"terminal": terminal}


def test_an_emulated_run_is_never_called_measured(run_of, tmp_path):
    host, board = run_of({"boot rsa-4096 1KB boot": 1}), run_of({}, SIZES, emulator="QEMU")
    outputs = every_output([host, board], tmp_path)
    assert [run["basis"] for run in json.loads(outputs[".json"])["runs"]] == [
        "measured",
        "emulated",
    ]
    for form in (".html", ".md", ".csv", "terminal"):
        assert set(re.findall(r"Board 1: ZCU102.{0,11}", outputs[form])) == {
            "Board 1: ZCU102 (emulated)"
        }


def test_a_boards_text_stays_text(run_of, tmp_path):
    hostile = "=<script>|\x1b[2J\n$\\x$"
    host, board = run_of({"boot rsa-4096 1KB boot": 1}), run_of(TIMES, name=hostile, cpu=hostile)
    outputs = every_output([host, board, board], tmp_path)
    assert not any("\x1b" in output for output in outputs.values())
    assert "<script" not in outputs[".html"]
    assert "&lt;script&gt;" in outputs[".html"]
    assert r"=\<script\>\|" in outputs[".md"]
    rows = list(csv.reader(outputs[".csv"].splitlines()))
    assert [row[1][:9] for row in rows[2:]] == ["Board 1: ", "Board 2: "]
    assert all(cell[0].isalnum() for row in rows for cell in row)
