#!/usr/bin/env python3
"""A driver for stock python-tuf, which knows TUF and nothing of Uptane or pqota.

One updater asks the Director for an image's name, and another fetches that image from the Image
repository. python-tuf makes every check; this file adds none.
"""

import hashlib
import json
import shutil
import sys
from pathlib import Path

LACKS = [
    "uptane",
    "packages",
    "family-thresholds",
    "multi-role",
    "dependencies",
    "epochs",
    "limits",
]
STATE = Path("state")
FILE, IMAGE = STATE / "provisioning.json", STATE / "flash"


def provision(path: str) -> None:
    shutil.rmtree(STATE, ignore_errors=True)
    STATE.mkdir()
    shutil.copy(path, FILE)


def poll() -> None:
    from tuf.api.metadata import Metadata, Targets
    from tuf.ngclient import Updater, UpdaterConfig

    file = json.loads(FILE.read_bytes())
    base = f"{file['url']}/v1/ota/{file['program']}"

    def refreshed(repository: str, url: str) -> Updater:
        root = file["metadata"][repository]["root.json"].encode()
        config = UpdaterConfig(timestamp_max_length=128 * 1024)  # post-quantum signatures are long
        updater = Updater(str(STATE / repository), f"{url}/metadata", config=config, bootstrap=root)
        updater.refresh()
        return updater

    refreshed("director", f"{base}/director/{file['vehicle']}")
    images = refreshed("image", f"{base}/image")
    for name in Metadata[Targets].from_file(str(STATE / "director/targets.json")).signed.targets:
        if entry := images.get_targetinfo(name):
            path = images.download_target(entry, str(STATE / "package"), f"{base}/image/targets")
            IMAGE.write_bytes(image_in(Path(path).read_bytes()))


def image_in(package: bytes) -> bytes:
    """The header gives its size, and it comes last."""
    return package[-int.from_bytes(package[24:32], "big") :]


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["describe"]:
            json.dump({"parallel": True, "lacks": LACKS}, sys.stdout)
        case ["provision", path]:
            provision(path)
        case ["poll"]:
            poll()
        case ["installed"]:
            sys.stdout.write(
                hashlib.sha256(IMAGE.read_bytes()).hexdigest() if IMAGE.exists() else ""
            )
        case unknown:
            sys.exit(f"unknown call: {unknown}")
