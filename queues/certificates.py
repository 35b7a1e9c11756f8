"""The built-in certificate authorities (CAs), and the certificates that they issue to the gate and the sandbox."""

import hashlib
import ipaddress
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from queues.config import Environment
from queues.data_folder import write_private

CA_LIFE = timedelta(days=30 * 365)
GATE_LIFE = timedelta(days=365)
RENEW_BEFORE = timedelta(days=90)
LOOPBACK = ("localhost", "127.0.0.1")


def gate_file(folder: Path) -> Path:
    """The key and the certificate share a file, so that one rename replaces both."""
    return folder / "gate.pem"


def ca_bundle(folder: Path) -> bytes:
    return _authority(folder)[1].public_bytes(serialization.Encoding.PEM)


def has_authority(folder: Path) -> bool:
    """Whether there is a CA already. If not, the other functions here make one."""
    return bool(Environment().secret("KQ_GATE_CA_SEED")) or (folder / "ca.pem").exists()


def ensure_gate(folder: Path, hosts: Iterable[str] = ()) -> Path:
    """Issue the gate's certificate if it is missing, lacks a host or expires soon. Earlier hosts are kept."""
    path, wanted = gate_file(folder), {_name(host) for host in (*LOOPBACK, *hosts)}
    ca_key, ca = _authority(folder)
    if path.exists():
        current = x509.load_pem_x509_certificate(path.read_bytes())
        had = set(current.extensions.get_extension_for_class(x509.SubjectAlternativeName).value)
        fresh = current.not_valid_after_utc - datetime.now(UTC) > RENEW_BEFORE
        if fresh and wanted <= had and current.issuer == ca.subject:
            return path
        wanted |= had
    write_private(path, _pem(*_issue("karmada-queues gate", wanted, ca_key, ca)))
    return path


def for_loopback() -> tuple[bytes, bytes, bytes]:
    """For the sandbox, as PEM: a throwaway CA's certificate, a loopback certificate that it signed, and its key."""
    ca_key, pem = ec.generate_private_key(ec.SECP256R1()), serialization.Encoding.PEM
    ca = _self_signed(ca_key)
    key, certificate = _issue("karmada-queues sandbox", set(map(_name, LOOPBACK)), ca_key, ca)
    # The API server also signs service accounts' tokens with this key, and for that it needs this format.
    form = serialization.PrivateFormat.TraditionalOpenSSL
    return (
        ca.public_bytes(pem),
        certificate.public_bytes(pem),
        key.private_bytes(pem, form, serialization.NoEncryption()),
    )


def _issue(
    name: str, hosts: set[x509.GeneralName], ca_key: ec.EllipticCurvePrivateKey, ca: x509.Certificate
) -> tuple[ec.EllipticCurvePrivateKey, x509.Certificate]:
    key = ec.generate_private_key(ec.SECP256R1())
    return key, (
        _builder(_subject(name), ca.subject, key, GATE_LIFE)
        .add_extension(x509.SubjectAlternativeName(sorted(hosts, key=repr)), critical=False)
        .add_extension(x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]), critical=False)
        .add_extension(
            x509.AuthorityKeyIdentifier.from_issuer_public_key(ca_key.public_key()), critical=False
        )
        .sign(ca_key, hashes.SHA256())
    )


def _authority(folder: Path) -> tuple[ec.EllipticCurvePrivateKey, x509.Certificate]:
    if seed := Environment().secret("KQ_GATE_CA_SEED"):
        # The CA's key and name derive from the seed, so processes that share no folder still have the same CA.
        number = int.from_bytes(hashlib.shake_256(seed.encode()).digest(31))
        key = ec.derive_private_key(number + 1, ec.SECP256R1())
        return key, _self_signed(key)
    path = folder / "ca.pem"
    if not path.exists():
        key = ec.generate_private_key(ec.SECP256R1())
        write_private(path, _pem(key, _self_signed(key)), replace=False)
    stored = serialization.load_pem_private_key(path.read_bytes(), password=None)
    assert isinstance(stored, ec.EllipticCurvePrivateKey)
    return stored, x509.load_pem_x509_certificate(path.read_bytes())


def _self_signed(key: ec.EllipticCurvePrivateKey) -> x509.Certificate:
    subject = _subject(f"karmada-queues CA {key.public_key().public_numbers().x % 16**8:08x}")
    signs_only = x509.KeyUsage(False, False, False, False, False, True, True, False, False)
    return (
        _builder(subject, subject, key, CA_LIFE)
        .add_extension(x509.BasicConstraints(ca=True, path_length=0), critical=True)
        .add_extension(signs_only, critical=True)
        .sign(key, hashes.SHA256())
    )


def _builder(
    subject: x509.Name, issuer: x509.Name, key: ec.EllipticCurvePrivateKey, life: timedelta
) -> x509.CertificateBuilder:
    # Valid from an hour ago, in case the API server's clock is behind.
    start = datetime.now(UTC) - timedelta(hours=1)
    builder = x509.CertificateBuilder(
        issuer, subject, key.public_key(), x509.random_serial_number(), start, start + life
    )
    return builder.add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)


def _subject(name: str) -> x509.Name:
    return x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, name)])


def _name(host: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ipaddress.ip_address(host))
    except ValueError:
        return x509.DNSName(host)


def _pem(key: ec.EllipticCurvePrivateKey, certificate: x509.Certificate) -> bytes:
    pem = serialization.Encoding.PEM
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    return private + certificate.public_bytes(pem)
