"""The certificate by which the members of a Dask cluster know each other."""

from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from distributed import Security

# Dask's own, from Security.temporary, end after a year and are too new for a slower clock.
_FROM = datetime(2000, 1, 1, tzinfo=UTC)
_NO_END = datetime(9999, 12, 31, 23, 59, 59, tzinfo=UTC)  # as RFC 5280 spells it


def write_certificate(path: Path) -> None:
    """Write a new key and its self-signed certificate to a file that only its owner can read."""
    from cryptography import x509
    from cryptography.hazmat.primitives import hashes
    from cryptography.hazmat.primitives.asymmetric import ec
    from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "pretextlab")])
    certificate = (
        x509.CertificateBuilder()
        .subject_name(name)
        .issuer_name(name)
        .public_key(key.public_key())
        .serial_number(x509.random_serial_number())
        .not_valid_before(_FROM)
        .not_valid_after(_NO_END)
        .sign(key, hashes.SHA256())
    )
    path.touch(mode=0o600)
    path.write_bytes(
        certificate.public_bytes(Encoding.PEM)
        + key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
    )


def security(certificate: Path) -> "Security":
    """Dask's settings for a client, worker or scheduler that talks only to holders of this key."""
    from distributed import Security

    roles = ("client", "worker", "scheduler")
    files = {f"tls_{role}_{part}": str(certificate) for role in roles for part in ("cert", "key")}
    return Security(require_encryption=True, tls_ca_file=str(certificate), **files)
