"""The self-signed certificate of `--lan`. Browsers give the camera and microphone to other machines only over HTTPS."""

from collections.abc import Collection
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from argus_live.settings.private_file import write_private

LIFETIME = timedelta(days=820)
"""Apple devices reject a certificate that is valid for more than 825 days."""

RENEW_BEFORE = timedelta(days=180)
"""It is only renewed at start-up, and Argus may then run for months."""


def ensure_certificate(directory: Path, names: Collection[str]) -> Path:
    """Return a PEM file with the key and certificate.

    It is reused while valid, so that each device accepts it only once.
    """
    path, requested = directory / "lan.pem", [_to_general_name(name) for name in sorted(names) if name.isascii()]
    if not _is_valid_for(path, requested):
        write_private(path, _generate_pem(requested))
    return path


def compute_fingerprint(path: Path) -> str:
    """Return the certificate's SHA-256 fingerprint, formatted as browsers show it."""
    return x509.load_pem_x509_certificate(path.read_bytes()).fingerprint(hashes.SHA256()).hex(":").upper()


def _is_valid_for(path: Path, names: list[x509.GeneralName]) -> bool:
    try:
        certificate = x509.load_pem_x509_certificate(path.read_bytes())
    except (FileNotFoundError, ValueError):
        return False
    covered = certificate.extensions.get_extension_for_class(x509.SubjectAlternativeName).value
    return set(names) <= set(covered) and certificate.not_valid_after_utc > datetime.now(UTC) + RENEW_BEFORE


def _generate_pem(names: list[x509.GeneralName]) -> bytes:
    key = ec.generate_private_key(ec.SECP256R1())
    subject = x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, "Argus Live")])
    start = datetime.now(UTC) - timedelta(days=1)
    certificate = (
        x509.CertificateBuilder(subject, subject, key.public_key(), x509.random_serial_number())
        .not_valid_before(start)
        .not_valid_after(start + LIFETIME)
        .add_extension(x509.SubjectAlternativeName(names), critical=False)
        .add_extension(x509.BasicConstraints(ca=False, path_length=None), critical=True)
        .add_extension(x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    private_key = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    return private_key + certificate.public_bytes(pem)


def _to_general_name(name: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ip_address(name))
    except ValueError:
        return x509.DNSName(name)
