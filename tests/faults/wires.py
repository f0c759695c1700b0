"""What sits between two services: it shares connections out, and can hold a transfer half way."""

import itertools
import socket
import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

from ota_service.server.serve import listen

UP, DOWN = "to the server", "from the server"


@dataclass
class Hold:
    direction: str
    remaining: int
    reached: threading.Event = field(default_factory=threading.Event)
    over: threading.Event = field(default_factory=threading.Event)


class Wire:
    """Each connection goes to the next of `ports` that takes it, as with a load balancer."""

    def __init__(self, ports):
        self.ports, self._turns, self._hold = ports, itertools.count(), None
        self._listener = listen("127.0.0.1", 0)
        self.url = f"http://127.0.0.1:{self._listener.getsockname()[1]}"
        self._acceptor = threading.Thread(target=self._accept)
        self._acceptor.start()

    def close(self):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._acceptor.join()
        self._listener.close()

    @contextmanager
    def holding(self, direction, after):
        """Pass about `after` more bytes that way. The block's end cuts what was held."""
        self._hold = hold = Hold(direction, after)
        try:
            yield hold.reached
        finally:
            self._hold = None
            hold.over.set()

    def _accept(self):
        with suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                threading.Thread(target=self._join, args=[client], daemon=True).start()

    def _join(self, client):
        with client:
            first = next(self._turns) % len(self.ports)
            for port in self.ports[first:] + self.ports[:first]:
                with (
                    suppress(ConnectionError),
                    socket.create_connection(("127.0.0.1", port)) as server,
                ):
                    server.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    up = threading.Thread(target=self._pump, args=[client, server, UP], daemon=True)
                    up.start()
                    self._pump(server, client, DOWN)
                    up.join()
                    return

    def _pump(self, source, sink, direction):
        with suppress(OSError):
            while data := source.recv(65536):
                if (hold := self._hold) and hold.direction == direction:
                    hold.remaining -= len(data)
                    if hold.remaining < 0:
                        hold.reached.set()
                        hold.over.wait()
                        break
                sink.sendall(data)
        for each in (source, sink):
            with suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)
