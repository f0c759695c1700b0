"""A real PostgreSQL and a real MinIO on loopback, installed from conda-forge on first use."""

import fcntl
import http.client
import os
import pwd
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from support.requirements import lacking

POSTGRES = "postgresql=17"
MINIO = "minio-server=2025.01.20"  # as in docker/minio.Dockerfile

_INSTALLER = Path(__file__).parents[2] / "scripts" / "conda_install.py"


@contextmanager
def postgres(folder: Path):
    """Yield the URL of a new server's superuser. The log is `folder`/postgres.log."""
    try:
        pwd.getpwuid(os.geteuid())
    except KeyError:
        lacking(f"PostgreSQL needs uid {os.geteuid()} to have a user name")
    folder.mkdir(parents=True, exist_ok=True)
    home, password, port = folder, secrets.token_hex(16), _free_port()
    # A fixed environment, so that the user's own PG* variables and locale change nothing.
    options = {"env": {"PATH": os.defpath}, "cwd": "/"}
    with ExitStack() as stack:
        if os.geteuid() == 0:
            # PostgreSQL refuses root, and another user can enter neither the cache nor `folder`.
            nobody = pwd.getpwnam("nobody")
            home = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="pqota-postgres-")))
            prefix = _install(POSTGRES, home / "programs")
            os.chown(home, nobody.pw_uid, nobody.pw_gid)
            options |= {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
        else:
            prefix = _installed(POSTGRES)

        data, password_file = home / "postgres-data", home / "postgres-password"
        password_file.write_text(password)
        os.chown(password_file, options.get("user", -1), -1)
        initdb = [prefix / "bin/initdb", data, "--username=pqota", f"--pwfile={password_file}"]
        initdb += ["--auth=scram-sha-256", "--encoding=UTF8", "--no-locale", "--no-sync"]
        made = subprocess.run(initdb, capture_output=True, text=True, **options)
        assert made.returncode == 0, made.stdout + made.stderr

        def is_ready():
            ask = [prefix / "bin/pg_isready", "-q", "-h127.0.0.1", f"-p{port}", "-Upqota"]
            return subprocess.run([*ask, "-dpostgres"], **options).returncode == 0

        # No Unix socket (-k), and no fsync (-F): the data is thrown away.
        server = [prefix / "bin/postgres", "-D", data, "-h127.0.0.1", f"-p{port}", "-k", "", "-F"]
        with _running(server, folder / "postgres.log", is_ready, **options):
            yield f"postgresql://pqota:{password}@127.0.0.1:{port}/postgres"


@contextmanager
def minio(folder: Path):
    """Yield the PQOTA_S3_* settings of a new server. The log is `folder`/minio.log."""
    prefix = _installed(MINIO)
    folder.mkdir(parents=True, exist_ok=True)
    access_key, secret_key, port = secrets.token_hex(8), secrets.token_hex(16), _free_port()
    environment = {
        "HOME": str(folder),
        "MINIO_ROOT_USER": access_key,
        "MINIO_ROOT_PASSWORD": secret_key,
        "MINIO_BROWSER": "off",
        "MINIO_UPDATE": "off",
    }

    def is_ready():
        with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=5)) as connection:
            try:
                # Unlike /live and /ready, this waits for the storage layer.
                connection.request("GET", "/minio/health/cluster")
                with connection.getresponse() as response:
                    return response.status == 200
            except OSError:
                return False

    server = [prefix / "bin/minio", "server", f"--address=127.0.0.1:{port}", folder / "minio-data"]
    with _running(server, folder / "minio.log", is_ready, env=environment):
        yield {
            "PQOTA_S3_ENDPOINT": f"http://127.0.0.1:{port}",
            "PQOTA_S3_ACCESS_KEY": access_key,
            "PQOTA_S3_SECRET_KEY": secret_key,
        }


@contextmanager
def _running(command, log, is_ready, **options):
    with log.open("wb") as output:
        server = subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=output, stderr=output, **options
        )
    try:
        for _ in range(1200):
            if server.poll() is not None or is_ready():
                break
            time.sleep(0.1)
        assert server.poll() is None, f"{command[0]} stopped:\n{log.read_text()}"
        assert is_ready(), f"{command[0]} never became ready:\n{log.read_text()}"
        yield
    finally:
        # On SIGTERM, PostgreSQL would wait for its clients to leave.
        server.send_signal(signal.SIGINT)
        try:
            server.wait(30)
        except subprocess.TimeoutExpired:
            server.kill()
            server.wait()


def _installed(spec):
    """The cached folder that holds `spec`. Only the first call on a machine needs the network."""
    prefix = _cache() / spec.replace("=", "-")
    finished = prefix / ".finished"
    with (_cache() / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not finished.exists():
            shutil.rmtree(prefix, ignore_errors=True)
            _install(spec, prefix)
            finished.touch()
    return prefix


def _install(spec, prefix):
    command = [sys.executable, _INSTALLER, "--cache", _cache(), prefix, spec]
    result = subprocess.run(command, capture_output=True, text=True, umask=0o022)
    if result.returncode != 0:
        lacking(f"{spec} from conda-forge ({result.stderr.strip()})")
    return prefix


def _cache():
    shared = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    cache = Path(os.environ.get("PQOTA_CACHE_DIR") or shared / "pqota").absolute() / "conda-forge"
    cache.mkdir(parents=True, exist_ok=True)
    return cache


def _free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]
