"""A channel to a server, with its deadlines and errors. Both clients are faces of it."""

import random
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import grpc

from pvpp import errors
from pvpp._transport import security
from pvpp.closing import Closing
from pvpp.v1 import pressure_pb2 as pb

DEFAULT_ADDRESS = "127.0.0.1:50051"
DEFAULT_TIMEOUT_SECONDS = 30.0
DEFAULT_RECONNECT_SECONDS = 30.0
"""Long enough for a service manager to restart a server, and for that to load its engines."""

KEEPALIVE_MS = 5000
"""How often an open call checks that the other end is there, and how long it waits to hear."""

STATUS_OF: dict[type[Exception], grpc.StatusCode] = {
    errors.InvalidFrameError: grpc.StatusCode.INVALID_ARGUMENT,
    errors.SurfaceError: grpc.StatusCode.FAILED_PRECONDITION,
    errors.SourceError: grpc.StatusCode.NOT_FOUND,
    errors.AuthenticationError: grpc.StatusCode.UNAUTHENTICATED,
    errors.LimitExceededError: grpc.StatusCode.RESOURCE_EXHAUSTED,
    errors.UnavailableError: grpc.StatusCode.UNAVAILABLE,
    errors.BundleError: grpc.StatusCode.OUT_OF_RANGE,
}
"""How the errors that a server raises travel."""

SUBSCRIBED = "pvpp-subscribed"
"""The header with which a server takes a subscriber on."""

SERVICE = pb.DESCRIPTOR.services_by_name["PressureService"]

_ERROR_OF = {status: error for error, status in STATUS_OF.items()}
_FIRST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 0.05, 2.0
_LONGEST_TIMEOUT_SECONDS = 1e6  # Clocks overflow on much more, and then expire at once.
_OPTIONS = (
    # Frames go to the address that was given, whatever `http_proxy` says.
    ("grpc.enable_http_proxy", 0),
    # A new client doesn't inherit the backoff of one that failed before the server was up.
    ("grpc.use_local_subchannel_pool", 1),
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", round(1000 * _LONGEST_PAUSE_SECONDS)),
    # A server that loses power says nothing, and its touches would stay open.
    ("grpc.keepalive_time_ms", KEEPALIVE_MS),
    ("grpc.keepalive_timeout_ms", KEEPALIVE_MS),
    ("grpc.http2.ping_timeout_ms", KEEPALIVE_MS),
    ("grpc.http2.max_pings_without_data", 0),
)


class Connection(Closing):
    """See `pvpp.connect` for the arguments."""

    def __init__(
        self,
        address: str,
        token: str | None,
        tls: security.Tls,
        timeout_seconds: float | None,
        reconnect_seconds: float,
    ) -> None:
        if not isinstance(address, str) or address.startswith(("http://", "https://")):
            raise errors.PvppError(f"Give HOST:PORT, such as {DEFAULT_ADDRESS!r}, not {address!r}.")
        port = address.rpartition(":")[2]
        if port.isdecimal() and int(port) >= 2**16:  # gRPC would wrap it round to another.
            raise errors.PvppError(f"The port in {address!r} is over 65535.")
        endless = timeout_seconds is None or timeout_seconds > _LONGEST_TIMEOUT_SECONDS
        self.timeout_seconds = None if endless else timeout_seconds
        self.reconnect_seconds = reconnect_seconds
        self._server = f"The server at {address}"
        self._metadata = [] if token is None else [("authorization", security.bearer(token))]
        credentials = security.channel_credentials(address, tls, token is not None)
        self._way = "with TLS" if credentials else "without TLS"
        self._channel = (
            grpc.secure_channel(address, credentials, _OPTIONS)
            if credentials
            else grpc.insecure_channel(address, _OPTIONS)
        )
        self._closed = self.was_reached = False

    def start(self, name: str, request: bytes | Iterator[bytes]) -> Any:
        """Start a call with what is serialized already. It is a future, or an iterator."""
        if SERVICE.methods_by_name[name].server_streaming:
            return self._bind(name)(request, metadata=self._metadata)
        return self._bind(name).future(request, self.timeout_seconds, self._metadata)

    def call(self, name: str, request: bytes) -> Any:
        """Return a unary call's response. A future would cost a new thread each time."""
        with self.typed_errors():
            return self._bind(name)(request, self.timeout_seconds, self._metadata)

    def close(self) -> None:
        self._closed = True
        self._channel.close()

    def too_slow(self) -> errors.DeadlineExceededError:
        return errors.DeadlineExceededError(
            f"{self._server} gave no answer in {self.timeout_seconds} s. "
            "Check its load, or raise timeout_seconds."
        )

    def silent(self, seconds: float) -> errors.UnavailableError:
        return errors.UnavailableError(f"{self._server} gave no answer in {seconds:g} s.")

    @contextmanager
    def typed_errors(self) -> Iterator[None]:
        """Turn gRPC's statuses into pvpp's errors."""
        try:
            yield
        except grpc.RpcError as error:
            raise self._explain(error.code(), error.details() or "") from error
        self.was_reached = True

    def _bind(self, name: str) -> Any:
        if self._closed:
            raise errors.PvppError("The estimator is closed.")
        parse = getattr(pb, SERVICE.methods_by_name[name].output_type.name).FromString
        bind = getattr(self._channel, _call_kind(name))
        return bind(f"/{SERVICE.full_name}/{name}", response_deserializer=parse)

    def _explain(self, code: grpc.StatusCode, details: str) -> Exception:
        if self._closed:
            return errors.PvppError("The estimator is closed.")
        # A proxy resets the stream when the server behind it dies.
        reset = code == grpc.StatusCode.INTERNAL and "RST_STREAM" in details
        if reset or code in (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.CANCELLED):
            advice = f"Is pvpp-serve running there, {self._way}?"
            if "Expected SETTINGS frame" in details or "http1.x" in details:
                advice += " That port speaks something else than gRPC, as the viewer's does."
            return errors.UnavailableError(f"{self._server} can't be reached. {advice} ({details})")
        if code == grpc.StatusCode.DEADLINE_EXCEEDED:
            return self.too_slow()
        if code == grpc.StatusCode.RESOURCE_EXHAUSTED:
            return errors.LimitExceededError(f"{self._server} is at a limit: {details}")
        if code in _ERROR_OF:
            return _ERROR_OF[code](details)
        return errors.ServerError(f"{self._server} failed with {code.name}: {details}")


def _call_kind(name: str) -> str:
    """Return gRPC's word for a method's shape, such as "unary_stream"."""
    method = SERVICE.methods_by_name[name]
    streaming = method.client_streaming, method.server_streaming
    return "_".join("stream" if streams else "unary" for streams in streaming)


def backoff_seconds() -> Iterator[float]:
    """Yield ever longer waits, in seconds. They vary, so that clients don't return all at once."""
    pause = _FIRST_PAUSE_SECONDS
    while True:
        yield pause * random.uniform(0.5, 1)
        pause = min(2 * pause, _LONGEST_PAUSE_SECONDS)
