"""TLS and the token. Frames and touches show what people type."""

from __future__ import annotations

import hmac
import ssl
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import grpc
from grpc_health.v1 import health

from pvpp import PvppError
from pvpp.security import bearer, read_pem

MIN_TOKEN_LENGTH = 16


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

    @property
    def is_complete(self) -> bool:
        return bool(self.certificate and self.token)

    def credentials(self) -> grpc.ServerCredentials | None:
        if not self.certificate or not self.key:
            return None
        pair = read_pem(self.key, "PRIVATE KEY"), read_pem(self.certificate, "CERTIFICATE")
        try:  # gRPC would only say that it can't take the port.
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(self.certificate, self.key, password="")
        except ssl.SSLError as error:
            raise PvppError(
                f"{self.key} isn't the key of {self.certificate}, has a password, or one of them "
                f"is damaged ({error.reason or error})."
            ) from error
        return grpc.ssl_server_credentials([pair])


class TokenCheck(grpc.ServerInterceptor):
    """Refuses a call without the token before its request is read. Health checks need none."""

    def __init__(self, token: str, on_refusal: Callable[[], None]) -> None:
        self._expected, self._on_refusal = bearer(token).encode(), on_refusal

    def intercept_service(
        self, continuation: Callable[[Any], Any], handler_call_details: grpc.HandlerCallDetails
    ) -> Any:
        given = str(dict(handler_call_details.invocation_metadata).get("authorization", ""))
        is_health = handler_call_details.method.startswith(f"/{health.SERVICE_NAME}/")
        if is_health or hmac.compare_digest(given.encode(), self._expected):
            return continuation(handler_call_details)
        return grpc.stream_stream_rpc_method_handler(self._refuse)

    def _refuse(self, _: object, context: grpc.ServicerContext) -> None:
        self._on_refusal()
        context.abort(
            grpc.StatusCode.UNAUTHENTICATED,
            "The server needs its token. Give it as token=, with --token-file, in PVPP_TOKEN, or "
            "in the header `authorization: Bearer TOKEN`.",
        )
