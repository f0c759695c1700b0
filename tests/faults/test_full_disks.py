"""A full disk under each part: a clear error, nothing lost, and no repair but making room."""

import re
import subprocess
from contextlib import closing, suppress

import psycopg
import pytest
from faults.cluster import Line, cluster_in
from faults.disks import small_disk

from ota_core import Unavailable
from ota_core.io.clock import wall_clock
from support import servers
from support.cloud import running_cloud
from support.command import PQOTA, environment

LARGE = 3_000_000


def in_service(cluster):
    line = Line(cluster)
    line.roll_out(line.publish(1))
    line.publish(2)
    return line


def check_recovers(line, release=3, size=LARGE):
    line.roll_out("brake-2")
    line.roll_out(line.publish(release, size))
    line.check_serves_what_was_acknowledged()


def leftovers(disk):
    return [*disk.from_outside.rglob("*.draft"), *disk.from_outside.glob("tmp*")]


def test_under_postgresql(tmp_path):
    with (
        small_disk("128m") as disk,
        servers.postgres_server(tmp_path, disk) as database,
        cluster_in(tmp_path) as cluster,
    ):
        cluster.start({"PQOTA_DATABASE_URL": database.url}, replicas=1)
        line = in_service(cluster)
        with disk.full():
            with pytest.raises(Unavailable, match=r"the database's disk is full.*No space left"):
                line.publish(3, LARGE)
            line.check_serves_what_was_acknowledged()
        check_recovers(line)

        # With no room for its log, PostgreSQL stops altogether.
        line.publish(4)
        with disk.full():
            connection = psycopg.connect(database.url, autocommit=True)
            with closing(connection), suppress(psycopg.OperationalError):  # it may stop at once
                connection.execute("SELECT pg_switch_wal()")
            with pytest.raises(Unavailable, match="the database"):
                line.publish(5)
            database.process.wait(60)
        assert re.search("PANIC.*No space left", database.log.read_text())
        database.start()
        line.check_serves_what_was_acknowledged()
        line.roll_out(line.publish(5))


def test_under_minio(tmp_path):
    with (
        small_disk("64m") as disk,
        servers.minio_server(tmp_path, disk) as store,
        cluster_in(tmp_path) as cluster,
    ):
        cluster.start(store.settings, replicas=1)
        line = in_service(cluster)
        with disk.full(but=LARGE // 2):
            with pytest.raises(Unavailable, match=r"the blob store refused .*no space left"):
                line.publish(3, LARGE)
            line.check_serves_what_was_acknowledged()
        check_recovers(line)


@pytest.fixture(scope="module")
def on_small_disks(tmp_path_factory):
    """SQLite with the blob folder, the repository's spool, and the signer's folder."""
    with (
        small_disk("48m") as repository,
        small_disk("8m") as signer,
        cluster_in(tmp_path_factory.mktemp("small")) as cluster,
    ):
        cluster.repository_disk, cluster.signer_disk = repository, signer
        cluster.start({"TMPDIR": str(repository.path)}, 1, repository, signer)
        yield cluster


@pytest.mark.parametrize("room", [LARGE // 2, LARGE * 3 // 2], ids=["spool", "blob folder"])
def test_under_a_package(on_small_disks, room):
    line, disk = in_service(on_small_disks), on_small_disks.repository_disk
    with disk.full(but=room):
        with pytest.raises(Unavailable, match=f"the repository failed: .*No space.*{disk.path}"):
            line.publish(3, LARGE)
        assert leftovers(disk) == []
        line.check_serves_what_was_acknowledged()
    check_recovers(line)


def test_under_sqlite(on_small_disks):
    line = in_service(on_small_disks)
    with on_small_disks.repository_disk.full():
        with pytest.raises(Unavailable, match=r"the database's disk is full.*\.sqlite"):
            # The log's file may have room left inside it.
            [line.operator.create_program(f"filler-{number}", None) for number in range(500)]
        result = line.fleet[0].update()
        assert ("disk is full" in result.failure, result.rejection) == (True, None)
        line.check_serves_what_was_acknowledged()
        (replica,) = on_small_disks.replicas
        replica.kill()
        replica.start()  # still with no room
        line.check_serves_what_was_acknowledged()
    check_recovers(line)


def test_under_the_signer(on_small_disks):
    line, disk = in_service(on_small_disks), on_small_disks.signer_disk
    record = disk.from_outside / "signer" / "programs" / f"{line.name}.json"
    before = record.read_bytes()
    with disk.full(but=len(before) // 2):
        for change in (lambda: line.publish(3), lambda: line.operator.rotate(line.name, ["all"])):
            with pytest.raises(Unavailable, match=r"the signer failed: .*No space left.*'/"):
                change()
        assert (record.read_bytes(), leftovers(disk)) == (before, [])
        line.check_serves_what_was_acknowledged()  # under the first Root: none was pushed unsaved
        assert line.fleet[0].updates() == []
    check_recovers(line)
    assert line.operator.rotate(line.name, ["all"]).published
    line.roll_out(line.publish(4))


def test_under_a_backup_and_a_restore(tmp_path):
    (tmp_path / "repository").mkdir()
    with running_cloud(tmp_path / "repository", vault=tmp_path / "signer/programs") as cloud:
        cloud.now = wall_clock()
        cloud.create()
        cloud.add_image("brake-1", bytes(LARGE))
    with small_disk("16m") as disk:

        def run(*arguments):
            command = [*disk.entering(), *PQOTA, "backup", *arguments]
            return subprocess.run(command, env=environment(), capture_output=True, text=True)

        file = disk.path / "backup"
        for made, arguments in (
            (["backup"], ["create", "--data", tmp_path, "--out", file]),
            (["backup", "new"], ["restore", file, "--data", disk.path / "new"]),
        ):
            with disk.full(but=LARGE // 2):
                done = run(*arguments)
            assert (done.returncode, done.stderr.count("\n")) == (3, 1), done.stderr
            assert re.search(f"{disk.path}/.*No space left", done.stderr)
            assert sorted(path.name for path in disk.from_outside.iterdir()) == made[:-1]
            assert run(*arguments).returncode == 0
            assert sorted(path.name for path in disk.from_outside.iterdir()) == made
