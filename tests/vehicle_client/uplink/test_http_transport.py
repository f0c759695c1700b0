"""The agent's requests over real sockets: proxies, closed connections and slow headers."""

from contextlib import ExitStack

import pytest

from edge_node.vehicle_port.certificates import CertificateAuthority
from ota_core.errors import InvalidInput, Unavailable
from ota_core.io.http import Connections
from ota_core.uptane.routes import Routes
from ota_service.messages.vehicle_port import Address
from support.checks import rejected
from support.interceptor import answering
from support.proxy import proxying
from support.scripted import OK, closing_on_reuse, scripted, trickle_headers
from support.servers import reserved_port
from vehicle_client.board.link import HttpLink
from vehicle_client.uplink.http_transport import HttpTransport, dateless_tls

ROUTES = Routes("line", "car")


@pytest.fixture(autouse=True)
def _no_inherited_proxy(monkeypatch):
    for name in ("http_proxy", "https_proxy", "no_proxy"):
        monkeypatch.delenv(name, raising=False)
        monkeypatch.delenv(name.upper(), raising=False)


@pytest.fixture
def authority(tmp_path):
    return CertificateAuthority(tmp_path)


@pytest.fixture(params=["http", "https"])
def scheme(request):
    return request.param


@pytest.fixture
def certificate(scheme, authority):
    return authority.certify(Address("127.0.0.1", 1)) if scheme == "https" else None


@pytest.fixture
def url(certificate):
    with answering(lambda handler: handler.wfile.write(OK), certificate) as url:
        yield url


@pytest.fixture
def fetch(authority):
    """Its requests share their connections."""
    with Connections(dateless_tls(authority.certificate_pem), through_proxy=True) as connections:

        def fetch(url, path="/file", body=None, **options):
            with HttpTransport(connections, url, **options).request(path, body) as response:
                return b"".join(response.chunks)

        yield fetch


def logging_in(proxy_url, credentials):
    return proxy_url.replace("://", f"://{credentials}@")


@pytest.mark.parametrize("case", [str.lower, str.upper])
def test_a_proxy_is_used_with_its_credentials(scheme, url, fetch, monkeypatch, case):
    with proxying("car:p@ss/wörd") as proxy:
        monkeypatch.setenv(case(f"{scheme}_proxy"), logging_in(proxy.url, "car:p%40ss%2Fw%C3%B6rd"))
        assert fetch(url) == b"ok"
    tunnel = ("CONNECT", url.removeprefix("https://"))
    assert proxy.requests == [tunnel if scheme == "https" else ("GET", f"{url}/file")]


def test_a_proxy_may_lack_its_scheme_or_speak_tls(scheme, url, fetch, tmp_path, monkeypatch):
    (tmp_path / "system").mkdir()
    system = CertificateAuthority(tmp_path / "system")
    (trusted := tmp_path / "trusted.pem").write_text(system.certificate_pem)
    monkeypatch.setenv("SSL_CERT_FILE", str(trusted))
    for certificate in (None, system.certify(Address("127.0.0.1", 1))):
        with proxying(certificate=certificate) as proxy:
            monkeypatch.setenv(f"{scheme}_proxy", proxy.url.removeprefix("http://"))
            assert (fetch(url), len(proxy.requests)) == (b"ok", 1)


def test_a_tunnel_leads_to_no_other_server(fetch, tmp_path, monkeypatch):
    (tmp_path / "other").mkdir()
    other = CertificateAuthority(tmp_path / "other").certify(Address("127.0.0.1", 1))
    with answering(lambda handler: handler.wfile.write(OK), other) as url, proxying() as proxy:
        monkeypatch.setenv("https_proxy", proxy.url)
        with pytest.raises(Unavailable, match="has a certificate that is not trusted"):
            fetch(url)
    assert len(proxy.requests) == 1


@pytest.mark.parametrize("exempt", ["*", "example.org, 127.0.0.1", "127.0.0.1:{port}"])
def test_no_proxy_exempts_a_host(scheme, url, fetch, monkeypatch, exempt):
    with proxying() as proxy:
        monkeypatch.setenv(f"{scheme}_proxy", proxy.url)
        monkeypatch.setenv("NO_PROXY", exempt.format(port=url.rpartition(":")[2]))
        assert (fetch(url), proxy.requests) == (b"ok", [])


def test_each_redirect_chooses_its_own_way(url, scheme, fetch, monkeypatch):
    def redirect(handler):
        handler.begin(302, 0, {"Location": f"{url}/moved"})

    with answering(redirect) as first, proxying() as proxy:
        monkeypatch.setenv(f"{scheme}_proxy", proxy.url)
        monkeypatch.setenv("no_proxy", first.removeprefix("http://"))
        assert (fetch(first, detours=True), len(proxy.requests)) == (b"ok", 1)


@pytest.mark.parametrize("trouble", ["407", "Connection refused"])
def test_a_failed_proxy_is_named_without_its_password(scheme, url, fetch, monkeypatch, trouble):
    with proxying("car:other") as proxy, reserved_port() as unused:
        address = proxy.url if trouble == "407" else f"http://127.0.0.1:{unused}"
        monkeypatch.setenv(f"{scheme}_proxy", logging_in(address, "car:secret"))
        with pytest.raises(Unavailable, match=f"through the proxy {address}, .*{trouble}") as error:
            fetch(url)
    assert "secret" not in str(error.value)


@pytest.mark.parametrize(
    "setting",
    [
        "socks5://car:secret@127.0.0.1:1",
        "http://car:secret/@127.0.0.1",
        "http://localhost:1/secret@",
    ],
)
def test_an_unusable_proxy_is_refused_before_any_request(monkeypatch, setting):
    monkeypatch.setenv("https_proxy", setting)
    with pytest.raises(InvalidInput, match="https_proxy must have the form") as error:
        HttpTransport(Connections(through_proxy=True), "https://127.0.0.1")
    assert "secret" not in str(error.value)


def test_the_link_to_a_secondary_takes_no_proxy(monkeypatch):
    with closing_on_reuse() as (url, _), proxying() as proxy:
        monkeypatch.setenv("http_proxy", proxy.url)
        assert (HttpLink(url, "key").call("hello", [b"{}"]), proxy.requests) == (b"ok", [])


@pytest.mark.parametrize("way", ["closed", "reset", "closed behind a tunnel"])
@pytest.mark.parametrize(
    ("path", "body"), [("/file", None), (ROUTES.time, b"{}"), (ROUTES.enrolment, b"{}")]
)
def test_a_repeatable_request_survives_a_connection_that_closes_under_it(
    certificate, fetch, monkeypatch, path, body, way
):
    with ExitStack() as servers:
        url, received = servers.enter_context(closing_on_reuse(certificate, reset=way == "reset"))
        if "tunnel" in way:
            monkeypatch.setenv("https_proxy", servers.enter_context(proxying()).url)
        assert [fetch(url, path, body), fetch(url, path, body)] == [b"ok", b"ok"]
    assert [request[1:] for request in received] == [(path, body or b"")] * 3


def test_a_connection_that_closes_while_the_request_goes_out_is_replaced(certificate, fetch):
    def answer(handler):
        handler.close_connection = hasattr(handler, "has_answered")
        if not handler.close_connection:
            handler.rfile.read(int(handler.headers["Content-Length"]))
            handler.has_answered = handler.wfile.write(OK)

    with answering(answer, certificate) as url:
        bodies = (b"{}", bytes(16 * 1024 * 1024))  # more than the sockets' buffers hold
        assert [fetch(url, ROUTES.enrolment, body) for body in bodies] == [b"ok", b"ok"]


@pytest.mark.parametrize(
    ("path", "last_words"), [(ROUTES.manifest, b""), (ROUTES.time, b"H")], ids=["manifest", "begun"]
)
def test_no_other_request_is_repeated(fetch, path, last_words):
    with closing_on_reuse(last_words=last_words) as (url, received):
        assert fetch(url, path, b"{}") == b"ok"
        with pytest.raises(Unavailable, match="did not answer"):
            fetch(url, path, b"{}")
    assert len(received) == 2


def test_a_new_connection_that_closes_is_a_failure(fetch):
    received = []
    with answering(received.append) as url, pytest.raises(Unavailable, match="it closed"):
        fetch(url)
    assert len(received) == 1


def test_headers_that_trickle_are_too_slow(fetch):
    with scripted(trickle_headers) as (url, _), rejected("too-slow", "no progress"):
        fetch(url, stall_seconds=0.05)
