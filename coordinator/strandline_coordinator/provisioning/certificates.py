"""The fleet's certificate authority, and the one certificate that it signs."""

import ipaddress
import re
import secrets
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Self

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from strandline.errors import StrandlineError

# A Pi boots in 1970, or on the day that it last ran, and a node at sea cannot be sent a renewal.
# The end is RFC 5280's "no well-defined expiration date".
VALID_FROM = datetime(1970, 1, 1, tzinfo=UTC)
VALID_UNTIL = datetime(9999, 12, 31, 23, 59, 59, tzinfo=UTC)
_DNS_NAME = re.compile(r"(?=.{1,253}$)[\w-]+(\.[\w-]+)*", re.ASCII)


@dataclass(frozen=True)
class Identity:
    """A certificate and its key: P-256, since every reconnection pays for the handshake's bytes."""

    certificate: x509.Certificate
    key: ec.EllipticCurvePrivateKey

    @classmethod
    def from_pem(cls, certificate_pem: bytes, key_pem: bytes) -> Self:
        certificate = x509.load_pem_x509_certificate(certificate_pem)
        key = serialization.load_pem_private_key(key_pem, None)
        is_pair = key.public_key() == certificate.public_key()
        if not (is_pair and isinstance(key, ec.EllipticCurvePrivateKey)):
            raise ValueError("the key is not the certificate's")
        return cls(certificate, key)

    @property
    def certificate_pem(self) -> bytes:
        return self.certificate.public_bytes(serialization.Encoding.PEM)

    @property
    def key_pem(self) -> bytes:
        return self.key.private_bytes(
            serialization.Encoding.PEM,
            serialization.PrivateFormat.PKCS8,
            serialization.NoEncryption(),
        )

    @property
    def hosts(self) -> list[x509.GeneralName]:
        names = self.certificate.extensions.get_extension_for_class(x509.SubjectAlternativeName)
        return list(names.value)


def host_name(host: str) -> x509.GeneralName:
    """The broker's host, as a certificate names it."""
    if "%" not in host:
        try:
            return x509.IPAddress(ipaddress.ip_address(host))
        except ValueError:
            if _DNS_NAME.fullmatch(name := host.encode("idna").decode()):
                return x509.DNSName(name)
    raise StrandlineError(f"the broker's host must be a DNS name or an IP address, not {host!r}")


def new_authority() -> Identity:
    # Two fleets' authorities may meet in one CA file, where they are looked up by name.
    return _issue(f"Strandline CA {secrets.token_hex(4)}", None)


def new_server(authority: Identity, hosts: Iterable[x509.GeneralName]) -> Identity:
    return _issue(
        "Strandline broker",
        authority,
        x509.SubjectAlternativeName(hosts),
        x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]),
    )


def _issue(name: str, issuer: Identity | None, *extensions: x509.ExtensionType) -> Identity:
    """Python 3.13 verifies strictly: it needs the key identifiers and the key usage."""
    key, is_authority = ec.generate_private_key(ec.SECP256R1()), issuer is None
    subject = x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, name)])
    signer = key if issuer is None else issuer.key
    usage = x509.KeyUsage(
        digital_signature=not is_authority,
        key_cert_sign=is_authority,
        crl_sign=is_authority,
        content_commitment=False,
        key_encipherment=False,
        data_encipherment=False,
        key_agreement=False,
        encipher_only=False,
        decipher_only=False,
    )
    builder = (
        x509.CertificateBuilder()
        .subject_name(subject)
        .issuer_name(subject if issuer is None else issuer.certificate.subject)
        .public_key(key.public_key())
        .serial_number(x509.random_serial_number())
        .not_valid_before(VALID_FROM)
        .not_valid_after(VALID_UNTIL)
        .add_extension(x509.BasicConstraints(is_authority, 0 if is_authority else None), True)
        .add_extension(usage, True)
    )
    for extension in (
        x509.SubjectKeyIdentifier.from_public_key(key.public_key()),
        x509.AuthorityKeyIdentifier.from_issuer_public_key(signer.public_key()),
        *extensions,
    ):
        builder = builder.add_extension(extension, critical=False)
    return Identity(builder.sign(signer, hashes.SHA256()), key)
