"""TLS checks chain and name, and the board's clock counts for nothing."""

import ipaddress
import shutil
import subprocess
import sys
from datetime import UTC, datetime, timedelta

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from edge_node.vehicle_port.certificates import CertificateAuthority
from support.interceptor import intercepting
from support.requirements import lacking

CONNECT = """
import socket, ssl, sys
context = ssl.create_default_context(cafile=sys.argv[1])
connection = socket.create_connection(("127.0.0.1", sys.argv[2]))
context.wrap_socket(connection, server_hostname="127.0.0.1")
"""


def issue(authority, out, address="127.0.0.1"):
    """A certificate for this month alone. The port's own is valid in every year."""
    pem, now = authority.read_bytes(), datetime.now(UTC)
    issuer, key = x509.load_pem_x509_certificate(pem), ec.generate_private_key(ec.SECP256R1())
    names = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address(address))])
    certificate = (
        x509.CertificateBuilder()
        .issuer_name(issuer.subject)
        .subject_name(x509.Name.from_rfc4514_string("CN=test"))
        .public_key(key.public_key())
        .serial_number(1)
        .not_valid_before(now - timedelta(days=15))
        .not_valid_after(now + timedelta(days=15))
        .add_extension(names, critical=False)
        .add_extension(
            x509.AuthorityKeyIdentifier.from_issuer_public_key(issuer.public_key()), critical=False
        )
        .sign(serialization.load_pem_private_key(pem, None), hashes.SHA256())
    )
    form = (serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8)
    private = key.private_bytes(*form, serialization.NoEncryption())
    out.write_bytes(private + certificate.public_bytes(form[0]))
    return out


@pytest.fixture
def authority(pqota_up):
    return pqota_up.data / "vehicle-port/ca.pem"


def test_clock_at_1970_and_then_2099(pqota_up, authority, line, blank, tmp_path):
    if shutil.which("faketime") is None:
        lacking("faketime")
    clocks = [(1970, "certificate is not yet valid"), (2099, "certificate has expired")]
    with intercepting(pqota_up, issue(authority, tmp_path / "dated.pem")) as interceptor:
        blank.configure(server={"url": interceptor.url})
        for release, (year, complaint) in enumerate(clocks, start=1):
            blank.wrapper = ["faketime", "--exclude-monotonic", "-f", f"@{year}-01-02 00:00:00"]
            ordinary_client = [
                sys.executable,
                "-c",
                CONNECT,
                authority,
                interceptor.url.split(":")[-1],
            ]
            control = subprocess.run([*blank.wrapper, *ordinary_client], capture_output=True)
            assert complaint in control.stderr.decode()
            if release == 1:
                blank.run("provision", line.enrol("gateway"))
            image = line.publish(release)

            blank.run("update")

            assert blank.current() == image
            attested = datetime.fromisoformat(blank.status()["time"])
            assert abs(attested - datetime.now(UTC)) < timedelta(hours=1)


@pytest.mark.parametrize("fault", ["unable to get local issuer", "IP address mismatch"])
def test_token_goes_to_no_other_server(pqota_up, authority, line, blank, tmp_path, fault):
    if "issuer" in fault:
        CertificateAuthority(tmp_path)
        certificate = issue(tmp_path / "ca.pem", tmp_path / "other.pem")
    else:
        certificate = issue(authority, tmp_path / "other.pem", "127.0.0.2")
    with intercepting(pqota_up, certificate) as interceptor:
        blank.configure(server={"url": interceptor.url})
        said = blank.call("provision", line.enrol("gateway"), status=3).stderr
    assert f"has a certificate that is not trusted ({fault}" in said
    assert not line.operator.repository.vehicle_status(line.name, "car").activated


@pytest.mark.slow
def test_a_cdns_authority_is_trusted_once_the_settings_name_it(pqota_up, ecu, tmp_path):
    ecu.configure(server={"authorities": "cdn.pem"})
    assert "cdn.pem is not a readable file of PEM" in ecu.call("update", status=2).stderr
    (ecu.folder / "cdn.pem").write_text(CertificateAuthority(tmp_path).certificate_pem)
    with intercepting(pqota_up, issue(tmp_path / "ca.pem", tmp_path / "other.pem")) as cdn:
        ecu.configure(server={"url": cdn.url})
        assert ecu.call("update").stdout == "up to date\n"
