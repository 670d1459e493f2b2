"""TLS and the token. Frames and touches show what people type."""

from __future__ import annotations

import hmac
import logging
import ssl
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import grpc
from grpc_health.v1 import health

from pvpp import PvppError
from pvpp._transport.security import bearer, read_pem
from pvpp_runtime.server.address import Address

_log = logging.getLogger(__name__)

MIN_TOKEN_LENGTH = 16
NEEDS_TOKEN = (
    "The server needs its token. Give it as token=, with --token-file, in PVPP_TOKEN, or in the "
    "header `authorization: Bearer TOKEN`."
)


@dataclass(frozen=True)
class Security:
    certificate: Path | None = None
    key: Path | None = None
    token: str | None = field(default=None, repr=False)
    insecure: bool = False
    """Whether the server may listen beyond loopback without both TLS and a token."""

    def __post_init__(self) -> None:
        if bool(self.certificate) != bool(self.key):
            raise PvppError("TLS needs both --tls-cert and --tls-key.")
        if self.token is not None and len(self.token.strip()) < MIN_TOKEN_LENGTH:
            raise PvppError(
                f"A token needs {MIN_TOKEN_LENGTH} characters or more. "
                "Make one with `openssl rand -hex 24`."
            )
        if self.token is not None:
            bearer(self.token)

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
        given = authorization.encode(errors="replace")
        return self.token is None or hmac.compare_digest(given, bearer(self.token).encode())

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


class TokenCheck(grpc.ServerInterceptor):
    """Refuses a call without the token before its request is read. Health checks need none."""

    def __init__(self, security: Security, on_refusal: Callable[[], None]) -> None:
        self._security, self._on_refusal = security, on_refusal

    def intercept_service(
        self, continuation: Callable[[Any], Any], handler_call_details: grpc.HandlerCallDetails
    ) -> Any:
        given = str(dict(handler_call_details.invocation_metadata).get("authorization", ""))
        is_health = handler_call_details.method.startswith(f"/{health.SERVICE_NAME}/")
        if is_health or self._security.admits(given):
            return continuation(handler_call_details)
        return grpc.stream_stream_rpc_method_handler(self._refuse)

    def _refuse(self, _: object, context: grpc.ServicerContext) -> None:
        self._on_refusal()
        context.abort(grpc.StatusCode.UNAUTHENTICATED, NEEDS_TOKEN)
