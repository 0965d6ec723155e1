"""A throwaway certificate authority, made with the openssl program."""

import ssl
import subprocess
from pathlib import Path


class Authority:
    """`ca` is its certificate; `issue` gives a certificate and its key."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.ca, self._ca_key = self._make("authority")

    def _make(self, name: str, *options: object) -> tuple[Path, Path]:
        certificate, key = self.folder / f"{name}.pem", self.folder / f"{name}.key"
        command = ["openssl", "req", "-x509", "-nodes"]
        command += ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256"]
        command += ["-days", "2", "-subj", f"/CN={name}", "-out", str(certificate), "-keyout", str(key)]
        subprocess.run([*command, *map(str, options)], check=True, capture_output=True)
        return certificate, key

    def issue(self, subject: str) -> tuple[Path, Path]:
        """`subject` is as in a subjectAltName: IP:127.0.0.1 or DNS:localhost."""
        signer = ("-CA", self.ca, "-CAkey", self._ca_key)
        extensions = ("-addext", f"subjectAltName={subject}", "-addext", "basicConstraints=CA:FALSE")
        return self._make(subject.replace(":", "-"), *signer, *extensions)

    def redis_options(self, subject: str) -> list[object]:
        certificate, key = self.issue(subject)
        return ["--tls-cert-file", certificate, "--tls-key-file", key, "--tls-ca-cert-file", self.ca]

    def server_context(self, subject: str, wants_client: bool = False) -> ssl.SSLContext:
        context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=self.ca)
        context.load_cert_chain(*self.issue(subject))
        context.verify_mode = ssl.CERT_REQUIRED if wants_client else ssl.CERT_NONE
        return context
