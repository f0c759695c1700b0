"""Text, key ids and file names, as section 5.2 of the standard wants them."""

import hashlib
import json

import pytest
from pydantic import TypeAdapter, ValidationError

from ota_core.config.fields import EcuId, HardwareId, Label, Name
from ota_core.uptane.envelope import canonical
from ota_core.uptane.layout import MetadataName, Role, TargetName
from support.backend import Backend


@pytest.mark.parametrize("kind", [EcuId, HardwareId, Label])
def test_text_is_normalised_and_printable(kind):
    assert TypeAdapter(kind).validate_python("tu\u0308r") == "t\u00fcr"
    with pytest.raises(ValidationError):
        TypeAdapter(kind).validate_python("door\x1b")


@pytest.mark.parametrize("name", ["../brake", "a/b", "a\\b", "..", "%2e%2e", "brake\n", ""])
def test_no_name_can_leave_its_folder(name):
    with pytest.raises(ValidationError):
        TypeAdapter(Name).validate_python(name)
    assert TargetName.parse(f"{'0' * 64}.{name}") is None
    assert MetadataName.parse(f"1.{name}.json") is None


def test_only_timestamp_goes_without_a_version():
    assert MetadataName.parse("timestamp.json") == MetadataName(Role.TIMESTAMP)
    assert MetadataName.parse("7.snapshot.json") == MetadataName(Role.SNAPSHOT, 7)
    assert MetadataName.parse("snapshot.json") is None


def test_a_key_id_covers_value_type_and_scheme():
    for root in Backend().first_roots().values():
        keys = json.loads(root)["signed"]["keys"]
        assert len(keys) == 10
        for name, key in keys.items():
            covered = {field: key[field] for field in ("keytype", "scheme", "keyval")}
            assert name == hashlib.sha256(canonical(covered)).hexdigest()


def test_every_document_states_its_role_version_and_expiry_and_pins_the_next():
    for files in Backend().latest_metadata().values():
        signed = {name: json.loads(text)["signed"] for name, text in files.items()}
        for name, fields in signed.items():
            assert (f"{fields['_type']}.json", fields["version"]) == (name, 1)
            assert fields["expires"] > "2031"
        for name, listed in (
            ("timestamp.json", "snapshot.json"),
            ("snapshot.json", "targets.json"),
        ):
            data = files[listed].encode()
            hashes = {"sha256": hashlib.sha256(data).hexdigest()}
            pin = {"version": 1, "length": len(data), "hashes": hashes}
            assert signed[name]["meta"] == {listed: pin}
