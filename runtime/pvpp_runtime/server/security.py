"""TLS and the token. Frames and touches show what people type."""

import hmac
import logging
import ssl
from dataclasses import dataclass, field
from pathlib import Path

import grpc

from pvpp import PvppError
from pvpp._transport.security import bearer, read_pem
from pvpp_runtime.server.address import Address

_log = logging.getLogger(__name__)

MIN_TOKEN_LENGTH = 16
NEEDS_TOKEN = (
    "The server needs its token. Give it as token=, with --token-file, in PVPP_TOKEN, or in the "
    "header `authorization: Bearer TOKEN`."
)
NEEDS_ADMIN_TOKEN = (
    "Replacing the surface takes the server's admin token (pvpp-serve --admin-token-file). Enter "
    "that one, or download the surface file instead."
)


@dataclass(frozen=True)
class Security:
    certificate: Path | None = None
    key: Path | None = None
    token: str | None = field(default=None, repr=False)
    insecure: bool = False
    """Whether the server may listen beyond loopback without both TLS and a token."""
    admin_token: str | None = field(default=None, repr=False)
    """Does all that `token` does, and may replace the surface too."""

    def __post_init__(self) -> None:
        if bool(self.certificate) != bool(self.key):
            raise PvppError("TLS needs both --tls-cert and --tls-key.")
        for token in (self.token, self.admin_token):
            if token is not None and len(token.strip()) < MIN_TOKEN_LENGTH:
                raise PvppError(
                    f"A token needs {MIN_TOKEN_LENGTH} characters or more. "
                    "Make one with `openssl rand -hex 24`."
                )
        headers = [bearer(token) for token in (self.token, self.admin_token) if token]
        if len(set(headers)) < len(headers):
            raise PvppError("The admin token must differ from the token that clients have.")

    @property
    def is_complete(self) -> bool:
        return bool(self.certificate and self.token)

    def require_for(self, address: Address) -> None:
        """Raise `PvppError` if it isn't enough for listening on `address`."""
        if address.is_loopback or self.is_complete:
            return
        if not self.insecure:
            raise PvppError(
                f"Others can reach {address}, and frames and touches show what people type. "
                "Give --tls-cert, --tls-key and --token-file, or, on a network that you "
                "trust, --insecure."
            )
        _log.warning("%s is beyond loopback, and lacks TLS or a token.", address)

    def admits(self, authorization: str) -> bool:
        """Say whether a call with this header may go ahead."""
        tokens = self.token, self.admin_token
        return self.token is None or any(_matches(authorization, token) for token in tokens)

    def is_admin(self, authorization: str, address: Address) -> bool:
        """A server that asks for no token at all, on loopback, has only its owner for a client."""
        is_open = address.is_loopback and not (self.token or self.admin_token)
        return is_open or _matches(authorization, self.admin_token)

    def credentials(self) -> grpc.ServerCredentials | None:
        if not self.certificate or not self.key:
            return None
        pair = read_pem(self.key, "PRIVATE KEY"), read_pem(self.certificate, "CERTIFICATE")
        self.tls_context()  # Of a key that doesn't fit, gRPC only says that it can't take the port.
        return grpc.ssl_server_credentials([pair])

    def tls_context(self) -> ssl.SSLContext | None:
        if not self.certificate:
            return None
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        try:
            context.load_cert_chain(self.certificate, self.key, password="")
        except ssl.SSLError as error:
            raise PvppError(
                f"{self.key} isn't the key of {self.certificate}, has a password, or one of them "
                f"is damaged ({error.reason or error})."
            ) from error
        return context


def _matches(authorization: str, token: str | None) -> bool:
    given = authorization.encode(errors="replace")
    return token is not None and hmac.compare_digest(given, bearer(token).encode())
