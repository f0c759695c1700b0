"""Writes samples/VERSION.tar.gz: one of everything that this version of pqota stores.

    export PYTHONPATH=tests FAKETIME_DONT_FAKE_MONOTONIC=0
    faketime -m 2024-01-01 .venv/bin/python tests/formats/make_sample.py

The date makes it older than any machine's clock, and its Roots long expired.
"""

import subprocess
import sys
import tarfile
import tempfile
from importlib.metadata import version
from pathlib import Path

from support.command import environment
from support.operator import running_stack

SCENARIO = """\
signing: ed25519
images:
  brake-1: {hardware: brake, release: 1, size: 1 KiB}
  brake-2: {hardware: brake, release: 2, size: 1 KiB}
fleet: [{name: sedan, ecus: [{hardware: brake, primary: true, runs: brake-1}]}]
steps: [campaign: {release: brake-2, waves: [100%]}, wait: 1 day, attack: rollback, wait: 1 day]
"""
COMMANDS = """
pqota keygen --algorithm ecdsa-p256 --out ecdsa
pqota keygen --algorithm falcon-512 --out falcon
pqota keygen --algorithm ml-dsa-44 --out ml-dsa
echo first >firmware.bin
pqota sign firmware.bin --key ecdsa.key --key falcon.key --hardware-id gateway --release 1 \
    --label 1.10 --out first.pkg

pqota program create sedan --suite ed25519+falcon-512
pqota vehicle enrol car-1 --program sedan --primary gateway --out car-1.json
pqota vehicle enrol car-2 --program sedan --primary gateway --out car-2.json
pqota-vehicle --config car-1/vehicle.toml provision car-1.json
pqota release publish firmware.bin --program sedan --hardware-id gateway --release 1 --no-assign
pqota release publish firmware.bin --program sedan --hardware-id door --release 1 --no-assign
pqota release withdraw door-1 --program sedan
pqota campaign start first --program sedan --image gateway-1 --waves 100%
pqota keys rotate image/targets --program sedan
pqota-vehicle --config car-1/vehicle.toml update
pqota attack save --program sedan --vehicle car-1 --out capture.zip
echo 'a public passphrase' >passphrase
pqota root keygen --program sedan --passphrase-file passphrase --out holder
pqota backup create --out stack.pqbackup

pqota run scenario.yaml --out results
pqota evidence export results --key ml-dsa.key --out evidence.zip
"""
NOT_STORED = {"token", "services.json", "lock", "pqota.lock", ".pqota-spool"}


def anonymous(member):
    name = Path(member.name)
    if name.name in NOT_STORED or name.suffix == ".log":
        return None
    return member.replace(uid=0, gid=0, uname="", gname="", deep=False)


def main():
    out = Path(__file__).parent / "samples" / f"{version('pqota')}.tar.gz"
    with tempfile.TemporaryDirectory() as name, tarfile.open(out, "x:gz") as archive:
        folder = Path(name)
        (folder / "scenario.yaml").write_text(SCENARIO)
        with running_stack(folder) as pqota_up:
            variables = environment(PQOTA_DATA_DIR=str(pqota_up.data))
            variables["PATH"] = f"{Path(sys.executable).parent}:{variables['PATH']}"
            subprocess.run(["sh", "-exc", COMMANDS], cwd=folder, env=variables, check=True)
        archive.add(folder, ".", filter=anonymous)


if __name__ == "__main__":
    main()
