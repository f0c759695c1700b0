import pytest

from ota_core import InvalidInput
from ota_core.io.inputs import read_small_file, text_of


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("mark", ["", "\ufeff"])
@pytest.mark.parametrize("text", ["a", "name: Tür 車 🚗\r\n", "# \ufffd is a character too"])
def test_each_promised_form_gives_the_same_text(encoding, mark, text):
    assert text_of((mark + text).encode(encoding), "file") == text


@pytest.mark.parametrize(
    ("data", "problem"),
    [
        ("a\nTür".encode("cp1252"), ":2: not a UTF-8 or UTF-16 text file"),
        ("a\nb\nc".encode("utf-16")[:-1], ":3: not a UTF-8 or UTF-16 text file"),
        ("\ufeff".encode(), " is empty"),
        (b"", " is empty"),
        (b"a" * 101, " is larger than the limit of 100 bytes"),
    ],
)
def test_bad_input_is_named_with_its_file(tmp_path, data, problem):
    (path := tmp_path / "file").write_bytes(data)
    with pytest.raises(InvalidInput, match=f"^{path}{problem}"):
        read_small_file(path, 100)
