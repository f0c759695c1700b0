"""A private CA and the port's certificate. Updates do not depend on either: they are signed."""

import secrets
from datetime import UTC, datetime
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from ota_core.errors import Unavailable
from ota_core.io.files import PRIVATE, write_atomically
from ota_service.messages.vehicle_port import Address

# A board does not trust its clock, so dates would protect nothing. RFC 5280 4.1.2.5: no expiry.
_ALWAYS = (datetime(1970, 1, 1, tzinfo=UTC), datetime(9999, 12, 31, 23, 59, 59, tzinfo=UTC))
_Key = ec.EllipticCurvePrivateKey


class CertificateAuthority:
    """Made on first use, and kept in `folder`."""

    def __init__(self, folder: Path) -> None:
        self._server_file = folder / "server.pem"
        path = folder / "ca.pem"
        if not path.exists():
            key, name = _new_key(), _name(f"pqota CA {secrets.token_hex(8)}")
            _store(path, key, _certificate(name, key, is_ca=True), name, key)
        self._key, self._certificate = _load(path)

    @property
    def certificate_pem(self) -> str:
        return self._certificate.public_bytes(serialization.Encoding.PEM).decode()

    def certify(self, address: Address) -> Path:
        """Return a file of key and certificate. Earlier names stay, for vehicles that use them."""
        names: list[x509.GeneralName] = [
            x509.IPAddress(address.ip) if address.ip else x509.DNSName(address.host)
        ]
        if self._server_file.exists():
            earlier = _load(self._server_file)[1].extensions
            names += earlier.get_extension_for_class(x509.SubjectAlternativeName).value
        key = _new_key()
        draft = (
            _certificate(_name("pqota vehicle port"), key, is_ca=False)
            .add_extension(x509.SubjectAlternativeName(dict.fromkeys(names)), critical=False)
            .add_extension(x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]), critical=False)
        )
        _store(self._server_file, key, draft, self._certificate.subject, self._key)
        return self._server_file


def _new_key() -> _Key:
    return ec.generate_private_key(ec.SECP256R1())


def _name(text: str) -> x509.Name:
    return x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, text)])


def _certificate(subject: x509.Name, key: _Key, *, is_ca: bool) -> x509.CertificateBuilder:
    usage = x509.KeyUsage(
        digital_signature=not is_ca,
        content_commitment=False,
        key_encipherment=False,
        data_encipherment=False,
        key_agreement=False,
        key_cert_sign=is_ca,
        crl_sign=is_ca,
        encipher_only=False,
        decipher_only=False,
    )
    return (
        x509.CertificateBuilder()
        .subject_name(subject)
        .public_key(key.public_key())
        .serial_number(x509.random_serial_number())
        .not_valid_before(_ALWAYS[0])
        .not_valid_after(_ALWAYS[1])
        .add_extension(x509.BasicConstraints(is_ca, 0 if is_ca else None), critical=True)
        .add_extension(usage, critical=True)
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)
    )


def _store(
    path: Path, key: _Key, draft: x509.CertificateBuilder, issuer: x509.Name, issuer_key: _Key
) -> None:
    """Sign it. One file holds both halves, so that a crash cannot part them."""
    identifier = x509.AuthorityKeyIdentifier.from_issuer_public_key(issuer_key.public_key())
    complete = draft.issuer_name(issuer).add_extension(identifier, critical=False)
    pem = serialization.Encoding.PEM
    private = key.private_bytes(
        pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    certificate = complete.sign(issuer_key, hashes.SHA256()).public_bytes(pem)
    write_atomically(path, [private, certificate], mode=PRIVATE)


def _load(path: Path) -> tuple[_Key, x509.Certificate]:
    data = path.read_bytes()
    try:
        key = serialization.load_pem_private_key(data, password=None)
        if not isinstance(key, _Key):
            raise TypeError
        return key, x509.load_pem_x509_certificate(data)
    except (ValueError, TypeError):
        raise Unavailable(f"{path} is damaged; restore it from a backup") from None
