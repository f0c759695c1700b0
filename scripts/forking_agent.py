"""A `pqota-vehicle` that starts in milliseconds, from a copy whose checks can be broken.

Each call still gets a process of its own, forked from one that has only imported the agent. The
switch to throw, and a file in which to note the switches that mattered, come in its environment.
"""

import gc
import logging
import marshal
import os
import signal
import socket
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NoReturn

from mutants import Switches

THROWN, NOTES = "MUTANT_THROWN", "MUTANT_NOTES"
_COMMAND = """\
#!{python} -IS
import _socket, marshal, os, sys
line = _socket.socket(_socket.AF_UNIX, _socket.SOCK_SEQPACKET)
line.connect({address!r})
streams = b"".join(number.to_bytes(4, sys.byteorder) for number in range(3))
call = marshal.dumps([sys.argv[1:], os.getcwd(), dict(os.environ)])
line.sendmsg([call], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, streams)])
os._exit((line.recv(1) or b"\\xff")[0])
"""


class NotedSet(set[int]):
    """Written down at once, since a Secondary never ends by itself."""

    def __init__(self, path: str) -> None:
        self._path = Path(path)

    def add(self, number: int) -> None:
        if number not in self:
            super().add(number)
            with self._path.open("a") as file:
                file.write(f"{number}\n")


@contextmanager
def forking_agent(folder: Path, switches: Switches) -> Iterator[None]:
    """Put the command in `folder`. Call this before any thread has started."""
    address, command = str(folder / "socket"), folder / "pqota-vehicle"
    command.write_text(_COMMAND.format(python=sys.executable, address=address))
    command.chmod(0o700)
    with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as listener:
        listener.bind(address)
        listener.listen()
        if not (server := os.fork()):
            _serve(listener, switches)
    try:
        yield
    finally:
        os.kill(server, signal.SIGKILL)
        os.waitpid(server, 0)


def _serve(listener: socket.socket, switches: Switches) -> NoReturn:
    try:
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        gc.freeze()
        while True:
            with listener.accept()[0] as line:
                if not os.fork():
                    _answer(line, switches)
    finally:
        os._exit(1)


def _answer(line: socket.socket, switches: Switches) -> NoReturn:
    from vehicle_client.cli.usage import execute

    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    call, streams, *_ = socket.recv_fds(line, 1024**2, 3)
    words, folder, environment = marshal.loads(call)  # noqa: S302 - from our own command
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    switches.thrown = int(environment.get(THROWN, -1))
    switches.mattered = NotedSet(environment[NOTES]) if NOTES in environment else set()
    threading.Thread(target=lambda: line.recv(1) or os._exit(1), daemon=True).start()
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    status = 1
    try:
        status = execute(words, environment)
    except Exception:
        logging.getLogger(__name__).exception("crashed")
    sys.stdout.flush()
    line.send(bytes([status]))
    os._exit(0)
