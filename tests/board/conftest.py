"""An emulated Cortex-A53 board, whose root holds the archive, a BusyBox and nothing else."""

import shutil
import subprocess
from pathlib import Path

import pytest

from support.requirements import lacking

ARCHIVE = Path(__file__).parents[2] / "dist" / "pqota-board-aarch64.tar.gz"
# Awkward on purpose: the archive must work wherever it is unpacked.
PREFIX = "/opt/any where:1/pqota"
UNSHARE = ["unshare", "--user", "--map-root-user", "--mount"]

# The mounts belong to the new namespace, and end with the command.
ENTER = """
root=$1 tree=$2 prefix=$3 folder=$4
shift 4
mount --bind -o ro "$tree" "$root$prefix"
mount --bind "$folder" "$root$folder"
mount --bind /dev/null "$root/dev/null"
mount --bind /dev/urandom "$root/dev/urandom"
exec unshare --root "$root" --wd "$folder" /bin/env -i "$@"
"""


class Board:
    """Runs the archive's programs under QEMU, in a root with no libc, Python or /proc.

    `folder` is writable, is the working folder, and has the same path on the board as on the host.
    The network is the host's, so loopback servers are in reach. Scripts get BusyBox's /bin/sh.
    """

    def __init__(self, root, tree, folder):
        self.root = root
        self.tree = tree
        self.folder = folder

    def command(self, program, *arguments, **variables):
        """Arguments for `Popen`. `program` is a name in the archive's bin/, or an absolute path."""
        environment = {
            "PATH": "/bin",
            "PQOTA_EMULATOR": "/emulator/qemu-aarch64",
            "QEMU_CPU": "cortex-a53",  # also reaches whichever QEMU the launcher leads to
            **variables,
        }
        return [
            *(*UNSHARE, "sh", "-ec", ENTER, "sh", self.root, self.tree, PREFIX, self.folder),
            *(f"{name}={value}" for name, value in environment.items()),
            *("/emulator/qemu-aarch64", "-cpu", "cortex-a53", Path(PREFIX, "bin", program)),
            *map(str, arguments),
        ]

    def run(self, program, *arguments, status=0, **variables):
        command = self.command(program, *arguments, **variables)
        done = subprocess.run(command, capture_output=True, text=True, timeout=600, check=False)
        assert done.returncode == status, done.stdout + done.stderr
        return done

    def python(self, code, *arguments, status=0):
        """Runs `code` in the archive's Python."""
        python = ("--library-path", "$ORIGIN/../lib", f"{PREFIX}/libexec/python", "-IB", "-c")
        loader = f"{PREFIX}/lib/ld-linux-aarch64.so.1"
        return self.run(loader, *python, code, *arguments, status=status)


def _static(name, package):
    """A host program that needs no libraries, and so runs in the board's root."""
    found = shutil.which(name)
    if found is None or b"INTERP" in subprocess.check_output(["readelf", "--segments", found]):
        lacking(f"a static {name}: install Debian's {package}")
    return found


@pytest.fixture(scope="session")
def unpacked(tmp_path_factory):
    """The archive's one folder. Tests share it, so copy it before changing it."""
    if not ARCHIVE.exists():
        lacking("the board archive: run `make board`")
    folder = tmp_path_factory.mktemp("archive")
    subprocess.run(["tar", "-xzf", ARCHIVE, "-C", folder], check=True)
    (tree,) = folder.iterdir()
    return tree


@pytest.fixture(scope="session")
def qemu():
    if shutil.which("readelf") is None:
        lacking("readelf: install Debian's binutils")
    return _static("qemu-aarch64-static", "qemu-user-static")


@pytest.fixture(scope="session")
def board_root(qemu, tmp_path_factory):
    busybox = _static("busybox", "busybox-static")
    if not shutil.which("unshare") or subprocess.run([*UNSHARE, "true"], check=False).returncode:
        lacking("util-linux's unshare, and permission to make user namespaces")

    root = tmp_path_factory.mktemp("root")
    for folder in ("bin", "dev", "emulator", "etc", "tmp", PREFIX.lstrip("/")):
        (root / folder).mkdir(parents=True)
    for device in ("null", "urandom"):
        (root / "dev" / device).touch()
    (root / "etc/hosts").write_text("127.0.0.1 localhost\n")
    shutil.copy(qemu, root / "emulator/qemu-aarch64")
    shutil.copy(busybox, root / "bin/busybox")
    for applet in set(subprocess.check_output([busybox, "--list"], text=True).split()):
        if applet != "busybox":
            (root / "bin" / applet).symlink_to("busybox")
    return root


@pytest.fixture
def board(board_root, unpacked, tmp_path):
    """A `Board` whose folder is `tmp_path`, with the archive mounted read-only."""
    (board_root / tmp_path.relative_to("/")).mkdir(parents=True)
    return Board(board_root, unpacked, tmp_path)
