"""Loopback servers that misbehave below the level of HTTP."""

import socket
import struct
import threading
import time
from contextlib import contextmanager, suppress

from ota_service.server.serve import listen
from support.interceptor import answering

OK = b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok"


@contextmanager
def scripted(*answers):
    """A server that gives one answer on each connection, and then hangs up."""

    def run():
        for answer in answers:
            with listener.accept()[0] as peer:
                peer.recv(65536)
                answer(peer) if callable(answer) else peer.sendall(answer)
            hung_up.release()

    hung_up = threading.Semaphore(0)
    with listen("127.0.0.1", 0) as listener:
        listener.settimeout(30)
        thread = threading.Thread(target=run)
        thread.start()
        yield f"http://127.0.0.1:{listener.getsockname()[1]}", hung_up
        thread.join()


def trickle_headers(peer):
    """A client that waits them out gets a good reply."""
    with suppress(OSError):
        peer.sendall(b"HTTP/1.1 200 OK\r\nX: ")
        for _ in range(2000):
            time.sleep(0.005)
            peer.sendall(b"x")
        peer.sendall(b"\r\nContent-Length: 0\r\n\r\n")


@contextmanager
def closing_on_reuse(certificate=None, *, reset=False, last_words=b""):
    """Answers a connection's first request, and closes it on receiving the second.

    Yields its URL, and the method, path and body of each request that it has received.
    """
    received = []

    def answer(handler):
        body = handler.rfile.read(int(handler.headers.get("Content-Length", 0)))
        while "Transfer-Encoding" in handler.headers and handler.rfile.readline() != b"0\r\n":
            pass
        if "Transfer-Encoding" in handler.headers:
            handler.rfile.readline()
        received.append((handler.command, handler.path, body))
        is_reused, handler.has_answered = hasattr(handler, "has_answered"), True
        handler.close_connection = is_reused
        handler.wfile.write(last_words if is_reused else OK)
        if is_reused and reset:
            at_once = struct.pack("ii", 1, 0)
            handler.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, at_once)
            handler.connection.close()

    with answering(answer, certificate) as url:
        yield url, received
