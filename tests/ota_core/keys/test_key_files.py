"""Keys that the `openssl` command made: see openssl_keys/make.sh."""

import textwrap
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ota_core import InvalidInput
from ota_core.keys.files import read_key_file
from ota_core.keys.pairs import ExportableKey, PublicKey
from support.checks import flip
from support.encodings import TEXT_ENCODINGS
from support.keys import key

KEYS = Path(__file__).parent / "openssl_keys"
FILES = sorted(path for path in KEYS.glob("[!.]*") if path.suffix != ".sh")


def read(path, passphrase=b"public"):
    text = read_key_file(path, lambda: passphrase)
    return ExportableKey.from_pem(text) if "PRIVATE" in text else PublicKey.from_pem(text)


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.name)
def test_every_form_is_the_same_key(path):
    public = PublicKey.from_pem((KEYS / f"{path.name.split('.')[0]}.pub").read_text())
    if ".pub" in path.name:
        assert read(path) == public
    else:
        assert read(path).public == public
        public.verifier().verify(b"message", read(path).sign(b"message"))


@pytest.mark.parametrize("encoding", [*TEXT_ENCODINGS, "cp1252"])
def test_a_key_survives_an_editor_and_a_mail(tmp_path, encoding):
    locked = KEYS / "ec.locked-sec1.pem"
    falcon = key("falcon-512")
    for text, public in [
        (locked.read_text(), read(locked).public),
        (falcon.to_pem(), falcon.public),
    ]:
        mail = f"0. Grüße\n{textwrap.indent(text, '  ')}\nBye".replace("\n", " \r\n")
        (tmp_path / "key").write_bytes(mail.encode(encoding))
        assert read(tmp_path / "key").public == public


def test_a_key_that_cannot_be_used_says_why(tmp_path):
    def content(*names):
        return b"".join((KEYS / name).read_bytes() for name in names)

    both, other = content("ml-dsa.der"), key("ml-dsa-44").public.to_pem().encode()
    for data, message in [
        (content("ec.pub", "ml-dsa.pub"), "a second key begins on line 5"),
        (content("ec.locked.pem"), "the passphrase is wrong"),
        (content("ml-dsa.expanded"), "has no seed, so its public key must be beside it"),
        (content("ml-dsa.expanded") + other, "belongs to another key"),
        (flip(both, 40), "damaged"),  # in the seed, which the expanded key no longer matches
        (content("ec.pem")[:-30], "cut short"),
        (b"-----BEGIN CERTIFICATE-----", "this is a certificate"),
    ]:
        (tmp_path / "key").write_bytes(data)
        with pytest.raises(InvalidInput, match=f"^{tmp_path}/key: .*{message}"):
            read(tmp_path / "key", b"wrong")


@given(st.sampled_from(FILES), st.integers(0, 300), st.integers(0, 3), st.binary(max_size=3))
def test_a_damaged_file_is_a_key_or_bad_input(tmp_path_factory, path, at, length, other):
    data, copy = path.read_bytes(), tmp_path_factory.getbasetemp() / "damaged.key"
    copy.write_bytes(data[:at] + other + data[at + length :])
    with suppress(InvalidInput):
        found = read(copy)
        assert getattr(found, "public", found).algorithm.name.startswith(path.name.split(".")[0])
