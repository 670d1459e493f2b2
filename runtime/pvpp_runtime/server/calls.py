"""What every call has in common, whether it came by gRPC or by WebSocket."""

import logging
import math
import time
from collections.abc import Callable, Generator, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import Any, Protocol, TypeVar

import grpc
from google.protobuf.message import DecodeError, Message

from pvpp import DeviceLostError, InvalidFrameError
from pvpp._transport.connection import STATUS_OF
from pvpp_runtime.server.metrics import Metrics
from pvpp_runtime.text import printable

_log = logging.getLogger(__name__)

_Message = TypeVar("_Message", bound=Message)

IDLE_SECONDS = 5.0
"""A call whose client has sent nothing for so long is ended, if another needs its place."""

_LASTING = ("EstimateStream", "Subscribe", "Watch", "TapTest")
_MAX_DETAILS = 500  # Past 8 KiB of headers, a client reports that instead of the status.


class Context(Protocol):
    """The part of gRPC's context that our services use."""

    def peer(self) -> str: ...

    def is_active(self) -> bool: ...

    def cancel(self) -> object: ...

    def add_callback(self, callback: Callable[[], None], /) -> object: ...

    def send_initial_metadata(self, metadata: tuple[tuple[str, str], ...], /) -> None: ...

    def set_code(self, code: grpc.StatusCode, /) -> None: ...

    def set_details(self, details: str, /) -> None: ...


class Call:
    """A call's requests, and how long its client has kept it waiting."""

    def __init__(self, context: Context, requests: Iterator[Any]) -> None:
        self.context, self._requests = context, requests
        self.was_served = False
        self._idle_at, self._frames_in_work = math.inf, 0

    @property
    def idle_at(self) -> float:
        """From this time on the monotonic clock, it gives way to other calls."""
        return math.inf if self._frames_in_work else self._idle_at

    def idle_after(self, seconds: float) -> None:
        self._idle_at = time.monotonic() + seconds

    def receive(self, patience_seconds: float | None = None) -> Any:
        """Return the next request, or None after the last."""
        self.idle_after(IDLE_SECONDS if patience_seconds is None else patience_seconds)
        request = next(self._requests, None)
        self.idle_after(IDLE_SECONDS)
        return request

    @contextmanager
    def being_served(self) -> Iterator[None]:
        """A client that waits for its result isn't idle."""
        self._frames_in_work += 1
        try:
            yield
        finally:
            self.idle_after(IDLE_SECONDS)
            self._frames_in_work -= 1


Methods = Mapping[str, Callable[[Call], bytes | Iterator[bytes]]]
"""A service's calls by name. Each gives its response, or yields its responses, as bytes."""

Handler = Callable[[Call], Generator[bytes, None, None]]


class CallLog:
    def __init__(self, metrics: Metrics, on_device_lost: Callable[[DeviceLostError], None]) -> None:
        self._metrics, self._on_device_lost = metrics, on_device_lost

    def handlers(self, methods: Methods) -> dict[str, Handler]:
        """Have each call counted and logged, with a status for whatever goes wrong."""
        return {name: partial(self._handle, name, method) for name, method in methods.items()}

    def _handle(
        self, name: str, method: Callable[[Call], bytes | Iterator[bytes]], call: Call
    ) -> Generator[bytes, None, None]:
        context, code, details = call.context, grpc.StatusCode.OK, ""
        started, peer = time.monotonic(), context.peer()
        try:
            answer = method(call)
            yield from [answer] if isinstance(answer, bytes) else answer
        except (grpc.RpcError, GeneratorExit):
            code = grpc.StatusCode.CANCELLED
        except DeviceLostError as error:
            self._on_device_lost(error)
            code, details = (
                grpc.StatusCode.UNAVAILABLE,
                "The server's GPU failed, so it is stopping.",
            )
        except Exception as error:
            code, details = STATUS_OF.get(type(error), grpc.StatusCode.INTERNAL), str(error)
            if code == grpc.StatusCode.INTERNAL:
                _log.exception("A call failed")
                details = "This is a bug. See the server's log."
        self._metrics.calls.labels(name, code.name).inc()
        if name in _LASTING:
            seconds = round(time.monotonic() - started, 3)
            facts = {"method": name, "peer": peer, "code": code.name, "seconds": seconds}
            _log.info(
                "%(method)s from %(peer)s ended with %(code)s",
                facts,
                extra={"event": "call_ended", **facts},
            )
        if code != grpc.StatusCode.OK:
            context.set_code(code)
            context.set_details(printable(details)[:_MAX_DETAILS])


def parse(kind: type[_Message], data: bytes | None) -> _Message:
    if data is None:
        raise InvalidFrameError("The call has no request.")
    try:
        return kind.FromString(data)
    except DecodeError as error:
        raise InvalidFrameError(f"The request is no {kind.DESCRIPTOR.name} message.") from error
