import hashlib
import random
import re
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, contextmanager
from http.client import HTTPConnection

import pytest

from edge_node.app import create_app
from edge_node.cache import EdgeCache
from edge_node.store import Store
from ota_core.errors import Unavailable
from ota_service.messages.ranges import RangeReply
from ota_service.proxy.async_upstream import AsyncUpstream
from ota_service.proxy.relay import add_relay_route, on_threads
from ota_service.proxy.traffic import Reply
from ota_service.server.app import new_app
from ota_service.server.serve import listen
from support.command import environment
from support.serving import http, serving

MIB = 1024**2


class Origin:
    """A repository whose replies can be held, or broken, after `pause_at` bytes."""

    def __init__(self):
        self.files, self.asked, self.ranges = {}, [], []
        self.pause_at, self.go_on, self.breaks = None, threading.Event(), False
        self.honours_ranges = True
        self.running = ExitStack()

    def publish(self, size=1_000_000, name="brake-1"):
        content = random.Random(name).randbytes(size)
        path = f"image/targets/{hashlib.sha256(content).hexdigest()}.{name}"
        self.files[path] = content
        return path, content

    def handle(self, request):
        path = "/".join(request.segments[1:])
        content = self.files.get(path)
        self.asked.append(path)
        self.ranges.append(request.range_start)
        if content is None:
            if self.pause_at is not None:
                self.go_on.wait(30)
            return Reply(404, [], {"Content-Length": "0"})
        portion = RangeReply.of(len(content), request.range_start if self.honours_ranges else None)
        return Reply(portion.status, self._chunks(content[portion.start :]), portion.headers)

    def _chunks(self, content):
        if (pause_at := self.pause_at) is not None:
            yield content[:pause_at]
            self.go_on.wait(30)
            if self.breaks:
                raise Unavailable("the origin broke off")
        yield content[pause_at:]


class Edge:
    def __init__(self, url, folder, process=None):
        self.url, self.folder, self.process = url, folder, process
        self.port = int(url.rpartition(":")[2])

    def get(self, path, span=None, program="line"):
        headers = {"Range": f"bytes={span}"} if span else {}
        return http("GET", f"{self.url}/v1/ota/{program}/{path}", headers=headers)

    def fetch(self, path, span=None):
        reply = self.get(path, span)
        return reply.headers.get("Pqota-Cache"), reply.data

    @contextmanager
    def asking(self, path, span=None):
        """Sends a request, and leaves the reply for the caller to read."""
        connection = HTTPConnection("127.0.0.1", self.port, timeout=30)
        try:
            headers = {"Range": f"bytes={span}"} if span else {}
            connection.request("GET", f"/v1/ota/line/{path}", headers=headers)
            yield connection
        finally:
            connection.close()

    def metric(self, name):
        text = http("GET", f"{self.url}/metrics").data.decode()
        return float(re.search(rf"^pqota_{re.escape(name)} (.+)$", text, re.MULTILINE)[1])

    def wait_for_requests(self, count):
        deadline = time.monotonic() + 30
        while self.metric("http_requests_in_progress") != count + 1:  # the scrape is one
            assert time.monotonic() < deadline
            time.sleep(0.01)

    def files(self):
        return list(self.folder.iterdir())


@pytest.fixture
def origin():
    origin = Origin()
    app = new_app("origin", None)
    add_relay_route(app, on_threads(origin.handle))
    with origin.running:
        origin.url = origin.running.enter_context(serving(app))
        yield origin
        origin.go_on.set()


@pytest.fixture
def start_edge(origin, tmp_path):
    """Each start takes the place of the last, on the same folder."""
    with ExitStack() as running:

        def start(disk=100 * MIB, memory=64 * MIB):
            running.close()
            store = Store(tmp_path / "cache", disk, memory)
            app = create_app(EdgeCache(store, AsyncUpstream("repository", origin.url)))
            return Edge(running.enter_context(serving(app)), tmp_path / "cache")

        yield start


@pytest.fixture
def edge(start_edge):
    return start_edge()


@pytest.fixture
def edge_process(origin, tmp_path):
    with listen("127.0.0.1", 0) as listener:
        settings = environment(
            PQOTA_DATA_DIR=str(tmp_path),
            PQOTA_UPSTREAM_URL=origin.url,
            PQOTA_SOCKET_FD=str(listener.fileno()),
        )
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", "edge_node"], env=settings, pass_fds=[listener.fileno()]
        )
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
    with process:
        yield Edge(url, tmp_path / "cache", process)
        process.kill()
