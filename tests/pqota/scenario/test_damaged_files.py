"""Whatever is done to a file, it is read, or refused with a message that names it."""

from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ota_core import InvalidInput
from ota_service.server.settings import Settings as Environment
from pqota.cli import roots
from pqota.operator.holder import KeyFile
from pqota.scenario.loading import bundled_scenarios, load
from pqota.scenario.spreadsheet.fleet_file import read_fleet
from support.command import pqota
from support.encodings import TEXT_ENCODINGS
from vehicle_client.board.settings import AgentSettings

SHARE = Path(__file__).parents[3] / "board/share"
FORMATS = {
    "yaml": (lambda path: load(str(path)), list(bundled_scenarios().values())),
    "toml": (AgentSettings.load, [(SHARE / "vehicle.toml").read_bytes()]),
    "csv": (read_fleet, [b'Fleet\nVIN;HW;primary\n1;a;x\n1;"b";\n2;a;yes\n']),
}
PIECES = [
    *(bytes([byte]) for byte in b"\0\t\n\r \"'#,.:;=?[\\]{|}~-0\xff"),
    *(b"[]", b"{}", b"[[a]]", b"{a: b}", b"&a ", b"*a", b"<<: ", b"!!binary ", b"!!set ", b"---\n"),
    *(b"9" * 5000, b"1,1", b"nan", b"1979-05-27", b"\\ud800", "\ufeff\u2028²".encode()),
]
EDITS = st.tuples(st.integers(0, 999), st.booleans(), st.sampled_from(PIECES))


@pytest.mark.parametrize("kind", FORMATS)
@settings(max_examples=200)
@given(choice=st.integers(0, 99), edits=st.lists(EDITS, min_size=1, max_size=3))
def test_a_damaged_file_never_crashes_its_reader(tmp_path_factory, kind, choice, edits):
    read, samples = FORMATS[kind]
    words = samples[choice % len(samples)].replace(b";", b"; ").split(b" ")
    for at, is_kept, piece in edits:
        at %= len(words)
        words[at] = (words[at] if is_kept else b"") + piece
    (path := tmp_path_factory.getbasetemp() / f"damaged.{kind}").write_bytes(b" ".join(words))
    try:
        read(path)
    except InvalidInput as error:
        message = str(error)
    else:
        return
    assert message.startswith(str(path))


def test_secrets_and_a_holders_files_may_be_saved_on_windows(tmp_path):
    (phrase := tmp_path / "phrase").write_text("correct horse battery\n")
    keygen = ["root", "keygen", "--program", "p", "--suite", "ed25519", "--out", "holder"]
    pqota(*keygen, "--passphrase-file", phrase, cwd=tmp_path)
    file = tmp_path / "holder.key"
    plain, text = roots._read(KeyFile, file, "a key"), file.read_text()
    for encoding in TEXT_ENCODINGS:
        file.write_text(text, encoding, newline="\r\n")
        phrase.write_text("correct horse battery\n", encoding, newline="\r\n")
        assert roots._read(KeyFile, file, "a key") == plain
        assert roots._passphrase(phrase, is_new=False) == "correct horse battery"
        assert Environment({"PQOTA_A_FILE": str(phrase)}).secret("A") == "correct horse battery"

    phrase.write_text("# the token\nsecret\n")
    with pytest.raises(InvalidInput, match=r"^PQOTA_A_FILE: .*phrase has more than one line"):
        Environment({"PQOTA_A_FILE": str(phrase)}).secret("A")
