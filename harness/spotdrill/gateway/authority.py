"""The run's certificate authority. Its key lives in memory alone, and only the run's tasks are told to trust it."""

import functools
import secrets
import ssl
import tempfile
from collections.abc import Mapping
from datetime import UTC, datetime

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, PrivateFormat, pkcs12

_BUNDLE, _JAVA_STORE = "authority.pem", "authority.p12"
_READ_A_BUNDLE = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "NODE_EXTRA_CA_CERTS")
_FIRST_DAY, _LAST_DAY = datetime(1970, 1, 2, tzinfo=UTC), datetime(2200, 1, 1, tzinfo=UTC)  # a scenario has any date
_NAME = x509.Name.from_rfc4514_string("CN=spotdrill")
_KEPT_HOSTS = 256


def trust_variables(folder: str) -> dict[str, str]:
    """For `Authority.files` there. AWS_CA_BUNDLE is left out: Go's SDK fails on it with a client of its own."""
    java = f'-Djavax.net.ssl.trustStore="{folder}/{_JAVA_STORE}" -Djavax.net.ssl.trustStoreType=PKCS12'
    return dict.fromkeys(_READ_A_BUNDLE, f"{folder}/{_BUNDLE}") | {"JAVA_TOOL_OPTIONS": java}


class Authority:
    def __init__(self) -> None:
        self._key = ec.generate_private_key(ec.SECP256R1())
        signs_certificates = x509.KeyUsage(False, False, False, False, False, True, True, False, False)
        own = self._sign(_NAME, self._key, x509.BasicConstraints(ca=True, path_length=0), signs_certificates)
        self.files: Mapping[str, bytes] = {
            _BUNDLE: own.public_bytes(Encoding.PEM),
            _JAVA_STORE: pkcs12.serialize_java_truststore(
                [pkcs12.PKCS12Certificate(own, b"spotdrill")], serialization.NoEncryption()
            ),
        }
        self.context_for = functools.lru_cache(_KEPT_HOSTS)(self._context_for)

    def _context_for(self, host: str) -> ssl.SSLContext:
        """Python loads a key only from a file, so the host's is there for a moment, under a password that is not."""
        key, password = ec.generate_private_key(ec.SECP256R1()), secrets.token_hex().encode()
        subject = x509.Name.from_rfc4514_string("CN=spotdrill stub")
        purpose = x509.ExtendedKeyUsage([x509.OID_SERVER_AUTH])
        certificate = self._sign(subject, key, x509.SubjectAlternativeName([x509.DNSName(host)]), purpose)
        locked = key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, serialization.BestAvailableEncryption(password))
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        with tempfile.NamedTemporaryFile(buffering=0) as file:
            file.write(certificate.public_bytes(Encoding.PEM) + locked)
            context.load_cert_chain(file.name, password=password)
        context.set_alpn_protocols(["http/1.1"])
        return context

    def _sign(
        self, subject: x509.Name, key: ec.EllipticCurvePrivateKey, *stated: x509.ExtensionType
    ) -> x509.Certificate:
        builder = x509.CertificateBuilder(
            _NAME, subject, key.public_key(), x509.random_serial_number(), _FIRST_DAY, _LAST_DAY
        )
        for extension in (
            *stated,
            x509.SubjectKeyIdentifier.from_public_key(key.public_key()),
            x509.AuthorityKeyIdentifier.from_issuer_public_key(self._key.public_key()),
        ):
            builder = builder.add_extension(extension, isinstance(extension, x509.BasicConstraints | x509.KeyUsage))
        return builder.sign(self._key, hashes.SHA256())


@functools.cache
def authority() -> Authority:
    """One for all the scenarios of this process."""
    return Authority()
