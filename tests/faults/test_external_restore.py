"""The manual's own commands for PostgreSQL and S3."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import psycopg
from faults.cluster import Line, cluster_in, start_together

from cloud_repo.api import Registration
from ota_core.io.clock import wall_clock
from ota_core.uptane.enrolment import ProvisionedEcu
from pqota.operator.suppliers import Supplier
from support import servers
from support.keys import suite_keys

MANUAL = Path(__file__).parents[2] / "docs" / "recovery.md"
VAN = Registration(ecus=[ProvisionedEcu(id="van/gateway", hardware="gateway", primary=True)])


def test_the_manual_brings_back_a_stack_that_lost_all_but_its_edge(tmp_path):
    section = MANUAL.read_text().partition("\n## PostgreSQL and S3\n")[2].partition("\n## ")[0]
    back_up, put_back, recover = re.findall(r"```sh\n(.*?)```", section, re.DOTALL)
    with (
        servers.postgres_server(tmp_path) as database,
        servers.minio_server(tmp_path) as store,
        cluster_in(tmp_path) as cluster,
    ):

        def new_storage(name):
            with psycopg.connect(database.url, autocommit=True) as connection:
                connection.execute(f"CREATE DATABASE {name}")
            url = f"{database.url.rpartition('/')[0]}/{name}"
            return store.settings | {"PQOTA_DATABASE_URL": url, "PQOTA_S3_BUCKET": name}

        def run(script):
            tools = (
                database.programs,
                servers.programs_of(servers.RCLONE),
                Path(sys.executable).parent,
            )
            variables = {
                "PATH": ":".join(map(str, (*tools, os.defpath))),
                "HOME": str(tmp_path),
                "RCLONE_CONFIG_S3_TYPE": "s3",
                "RCLONE_CONFIG_S3_PROVIDER": "Minio",
                "RCLONE_CONFIG_S3_ENDPOINT": storage["PQOTA_S3_ENDPOINT"],
                "RCLONE_CONFIG_S3_ACCESS_KEY_ID": storage["PQOTA_S3_ACCESS_KEY"],
                "RCLONE_CONFIG_S3_SECRET_ACCESS_KEY": storage["PQOTA_S3_SECRET_KEY"],
                "AWS_EC2_METADATA_DISABLED": "true",
                "STORE": f"s3:{storage['PQOTA_S3_BUCKET']}",
                "SIGNER": cluster.signer.data,
                "EDGE": cluster.edge.data,
                "PQOTA_DATABASE_URL": storage["PQOTA_DATABASE_URL"],
                "PQOTA_SIGNER_URL": cluster.signer.client.url,
                "PQOTA_REPOSITORY_URL": cluster.balancer.url,
                "PQOTA_SIGNER_TOKEN": cluster.token,
                "PQOTA_REPOSITORY_TOKEN": cluster.token,
            }
            done = subprocess.run(
                ["sh", "-ec", script], cwd=tmp_path, env=variables, capture_output=True, text=True
            )
            assert done.returncode == 0, done.stderr
            return done.stdout

        cluster.start(storage := new_storage("first"))
        line = Line(cluster)
        (car,) = line.fleet
        line.roll_out(line.publish(1))
        line.publish(2)
        parked = [line.enrol("parked").name]
        line.operator.start_campaign(
            line.name, {}, id="spring", images=["brake-2"], vehicles=parked
        )
        line.operator.repository.register(line.name, "van", VAN)
        run(back_up)

        keys = suite_keys("ed25519", 0)
        line.operator.delegate(
            line.name, roles={"acme": [keys[0].public.to_pem()]}, paths=["acme-*"]
        )
        Supplier(line.operator, line.name, "acme", keys).publish([], wall_clock())
        line.operator.rotate(line.name, ["image/timestamp"])
        for release in (3, 4):
            line.roll_out(line.publish(release))
            del line.acknowledged[f"brake-{release}"]

        lost = [*cluster.replicas, cluster.signer]
        for each in lost:
            each.kill()
        shutil.rmtree(cluster.signer.data)
        storage = new_storage("second")
        for replica in cluster.replicas:
            replica.options["env"] |= storage
        run(put_back)
        start_together(lost)
        assert car.update().rejection.code == "metadata-rollback"  # the control

        said = run(recover)
        for chore in ("rotate`: image/timestamp", "publish`: acme", "resume`: spring", "`: van"):
            assert f"{chore}\n" in said
        line.operator.rotate(line.name, ["image/timestamp"])
        line.roll_out(line.publish(5))
        assert [
            each.image.name for each in line.operator.repository.list_images(line.name).images
        ] == [*line.acknowledged]
        for target in line.operator.repository.list_images(line.name).images:
            path = f"/v1/ota/{line.name}/image/targets/{target.file_name}"
            package = cluster.replicas[0].client.send("GET", path)
            assert package.endswith(line.acknowledged[target.image.name])
