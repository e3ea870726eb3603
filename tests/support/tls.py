"""A private authority, and a Redis that shows a certificate from it."""

from datetime import UTC, datetime, timedelta

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from tests.support.programs import need
from tests.support.servers import Server


def write_certificate(folder, host):
    """Write a key, and a certificate that is its own authority."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "Private authority")])
    certificate = x509.CertificateBuilder(
        name, name, key.public_key(), 1, now - timedelta(days=1), now + timedelta(days=1)
    ).add_extension(x509.SubjectAlternativeName([x509.DNSName(host)]), critical=False)
    signed = certificate.sign(key, hashes.SHA256())
    (folder / "cert.pem").write_bytes(signed.public_bytes(Encoding.PEM))
    (folder / "key.pem").write_bytes(
        key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
    )
    return folder / "cert.pem"


class RedisOverTls(Server):
    def launch(self):
        self.authority = write_certificate(self.folder, "localhost")
        files = ["--tls-cert-file", self.authority, "--tls-key-file", self.folder / "key.pem"]
        listening = ["--bind", "127.0.0.1", "--port", 0, "--tls-port", self.port]
        return self.spawn(
            need("redis"), *listening, *files, "--tls-auth-clients", "no", "--save", ""
        )
