"""The evidence bundle: a zip file whose `manifest.json` is a signed list of all the others."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Literal

from pydantic import AwareDatetime, BaseModel, ConfigDict

from ota_core.errors import InvalidInput, Rejected, RejectionCode, concerning
from ota_core.io.files import draft_of
from ota_core.io.streams import sha256_of
from ota_core.keys.pairs import PrivateKey, PublicKey
from ota_core.uptane.envelope import Envelope, parsing, seal
from ota_core.uptane.tuf_keys import signers, sole_authority
from pqota.results.archive import ArchiveReader, ListedFile, writing
from pqota.results.folder import files_of
from pqota.results.inputs import LEFT_OUT
from pqota.results.models import summarise

MANIFEST = "manifest.json"
_FORMAT = 1
_MAX_MANIFEST_BYTES = 16 * 1024**2


class Manifest(BaseModel):
    model_config = ConfigDict(extra="forbid")

    type: Literal["pqota-evidence"]  # so that nothing else these keys signed can pass for one
    format: int
    exported: AwareDatetime
    files: dict[str, ListedFile]


@dataclass(frozen=True)
class Verified:
    manifest: Manifest
    unchecked_signatures: int


def export(folder: Path, out: Path, keys: Sequence[PrivateKey], now: datetime) -> Manifest:
    with draft_of(out) as draft, writing(draft) as archive:
        for name, chunks, noted in files_of(folder):
            archive.add(name, chunks)
            if noted not in (None, archive.files[name].sha256):
                raise InvalidInput(f"{folder / name} is not as the run wrote it")
        manifest = Manifest(
            type="pqota-evidence", format=_FORMAT, exported=now, files=archive.files
        )
        archive.add(MANIFEST, [seal(manifest.model_dump(mode="json"), signers(keys))])
    return manifest


def verify(bundle: Path, keys: Sequence[PublicKey]) -> Verified:
    """Return only if every one of `keys` signed the list, and the files are those on it."""
    with bundle.open("rb") as file:
        archive = ArchiveReader(file)
        if MANIFEST not in archive.names:
            raise Rejected(RejectionCode.MALFORMED, f"not an evidence bundle: no {MANIFEST}")
        data = b"".join(archive.chunks(MANIFEST, _MAX_MANIFEST_BYTES))
        authority = sole_authority(keys)
        with concerning(MANIFEST):
            envelope = Envelope.parse(data)
            envelope.verify(authority)
            manifest = _read_manifest(envelope)
        _compare(archive, manifest)
    return Verified(manifest, len(envelope.signatures.keys() - authority.keys.keys()))


def inputs_left_out(bundle: Path) -> list[str]:
    """A sentence for each, from a bundle that has just been exported or verified."""
    with bundle.open("rb") as file:
        archive = ArchiveReader(file)
        listed = archive.chunks(LEFT_OUT, _MAX_MANIFEST_BYTES) if LEFT_OUT in archive.names else ()
        return b"".join(listed).decode(errors="replace").splitlines()


def _read_manifest(envelope: Envelope) -> Manifest:
    if (stated := envelope.signed.get("format", _FORMAT)) != _FORMAT:
        detail = f"it has format {stated!r:.20}, and this pqota reads format {_FORMAT}"
        raise Rejected(RejectionCode.MALFORMED, detail)
    with parsing():
        return Manifest.model_validate(envelope.signed)


def _compare(archive: ArchiveReader, manifest: Manifest) -> None:
    present, listed = set(archive.names) - {MANIFEST}, manifest.files
    altered = {
        name
        for name in present & listed.keys()
        if archive.length(name) != listed[name].length
        or sha256_of(archive.chunks(name, listed[name].length)) != listed[name].sha256
    }
    changes = {"altered": altered, "added": present - set(listed), "removed": set(listed) - present}
    found = [f"{how}: {summarise(sorted(names), ', ')}" for how, names in changes.items() if names]
    if found:
        raise Rejected(RejectionCode.HASH_MISMATCH, "; ".join(found))
