"""`pqota evidence export` and `verify`: files in, files out, and no services.

Each imports the bundle's code only when called, since the other commands would wait for it too.
"""

import json
import os
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated

import typer

from ota_core.errors import InvalidInput, Rejected, concerning
from ota_core.io.inputs import check_input_file
from ota_core.io.progress import working
from ota_core.keys.pairs import ExportableKey, PublicKey
from pqota.cli.common import AsJson, check_output_file, command_group, note, say
from pqota.cli.packages import read_keys

commands = command_group("evidence", "Sign a run's output for an assessor, and check it.")


@commands.command()
def export(
    key: Annotated[
        list[Path], typer.Option(metavar="FILE", help="A private key. Give two for a hybrid.")
    ],
    out: Annotated[Path, typer.Option(metavar="ZIP", help="The bundle to write.")],
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A run's output.")] = Path(
        "pqota-out"
    ),
) -> None:
    """Bundle a run under a signed list of hashes. An existing file is never replaced.

    Example: pqota evidence export pqota-out --key lab.key --out evidence.zip
    """
    from pqota.evidence import bundle

    keys = read_keys(key, ExportableKey.from_pem)
    check_output_file(out)
    if os.path.lexists(out):
        raise InvalidInput(f"{out} already exists; remove it or choose another name")
    with working("Bundling"):
        manifest = bundle.export(folder, out, keys, datetime.now(UTC).replace(microsecond=0))
    signed_with = " and ".join(_names([each.public for each in keys]))
    say(f"Wrote {out}: {len(manifest.files):,} files, signed with {signed_with}")
    for sentence in bundle.inputs_left_out(out):
        note(f"Warning: {sentence}")


@commands.command()
def verify(
    file: Annotated[Path, typer.Argument(metavar="ZIP")],
    key: Annotated[
        list[Path],
        typer.Option(metavar="FILE", help="A public key. Each one given must have signed."),
    ],
    as_json: AsJson = False,
) -> None:
    """Check, offline, that a bundle is as its signers exported it.

    Example: pqota evidence verify evidence.zip --key lab.pub
    """
    from pqota.evidence import bundle

    check_input_file(file)
    keys = read_keys(key, PublicKey.from_pem)
    try:
        with concerning(str(file)), working("Verifying"):
            verified = bundle.verify(file, keys)
    except Rejected as rejected:
        if not as_json:
            raise
        typer.echo(json.dumps({"ok": False, "rejection": rejected.code, "detail": rejected.detail}))
        raise typer.Exit(1) from None
    manifest, unchecked = verified.manifest, verified.unchecked_signatures
    if as_json:
        verdict = {"ok": True, "rejection": None, "unchecked_signatures": unchecked}
        typer.echo(json.dumps(verdict | manifest.model_dump(mode="json")))
        return
    when = f"{manifest.exported.astimezone(UTC):%Y-%m-%d %H:%M} UTC"
    signed_with = " and ".join(_names(keys))
    say(f"OK: {len(manifest.files):,} files as exported on {when}, signed with {signed_with}")
    if unchecked:
        note(f"Not checked: {unchecked} more signature(s), whose key was not given.")
    for sentence in bundle.inputs_left_out(file):
        note(f"Warning: {sentence}")


def _names(keys: list[PublicKey]) -> list[str]:
    return [f"{key.algorithm} {key.fingerprint}" for key in dict.fromkeys(keys)]
