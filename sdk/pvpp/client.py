"""The blocking client of `pvpp-serve`."""

from __future__ import annotations

from collections.abc import Generator, Iterator

from pvpp._transport import wire
from pvpp._transport.connection import (
    DEFAULT_ADDRESS,
    DEFAULT_RECONNECT_SECONDS,
    DEFAULT_TIMEOUT_SECONDS,
    Connection,
)
from pvpp._transport.requests import crop_request, frame_request, subscribe_request
from pvpp._transport.security import Tls
from pvpp._transport.streaming import OpenStream
from pvpp._transport.subscription import Subscription
from pvpp.estimator import Estimator
from pvpp.frame import Frame
from pvpp.options import Forecasting, Request, ResultOptions
from pvpp.results import CropResult, Info, Result
from pvpp.v1 import pressure_pb2 as pb


def connect(
    address: str = DEFAULT_ADDRESS,
    *,
    token: str | None = None,
    tls: Tls = None,
    timeout_seconds: float | None = DEFAULT_TIMEOUT_SECONDS,
    reconnect_seconds: float = DEFAULT_RECONNECT_SECONDS,
) -> RemoteEstimator:
    """Return an estimator that the server at `address` ("host:port") backs.

    `tls` is True to trust the public authorities, or the path of a certificate to trust. It is on
    by default if a `token` would leave this machine. `timeout_seconds` is the deadline of each
    call, and of each frame's answer in a stream. A stream that loses its server tries for
    `reconnect_seconds` to carry on.

    The connection is made by the first call. Calls can raise `UnavailableError`,
    `AuthenticationError`, `DeadlineExceededError`, `LimitExceededError` and `ServerError`.
    """
    return RemoteEstimator(Connection(address, token, tls, timeout_seconds, reconnect_seconds))


class RemoteEstimator(Estimator):
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def info(self) -> Info:
        return wire.decode_info(self._connection.call("GetInfo", b"").info)

    def estimate_crop(self, frame: Frame) -> CropResult:
        return wire.decode_crop_result(self._connection.call("EstimateCrop", crop_request(frame)))

    def subscribe(
        self,
        *,
        hands: bool = True,
        maps: bool = False,
        surface_image: bool = False,
        parts: bool = False,
        forecast: Forecasting = False,
        hints: bool = False,
        reconnect: bool = True,
        wait: bool = False,
        silence_seconds: float | None = None,
    ) -> Generator[Result, None, None]:
        """Yield results from the server's own camera. A slow caller skips moves, and maps.

        Touches that are open already arrive as downs. If the camera or the server goes away, a
        result with `end_of_stream` lifts the open touches, and results go on when it is back.
        Without `reconnect`, a lost server raises `UnavailableError` after that result.

        With `wait`, a server that isn't up yet is waited for. With `silence_seconds`, an empty
        `end_of_stream` result comes each time that none has for so long.

        Raises:
            SourceError: the server has no camera.
        """
        options = ResultOptions(maps, surface_image, parts, hints, hands=hands)
        request = subscribe_request(options.with_forecast(forecast))
        with Subscription(
            self._connection, request, reconnect, wait, silence_seconds
        ) as subscription:
            yield from subscription.results()

    def close(self) -> None:
        self._connection.close()

    def _estimate(self, frame: Frame, options: ResultOptions, surface: bool | bytes) -> Result:
        request = frame_request(pb.EstimateRequest, frame, options, surface)
        return wire.decode_result(self._connection.call("Estimate", request).result)

    def _stream(
        self, requests: Iterator[Request], surface: bool | bytes
    ) -> Generator[Result, None, None]:
        with OpenStream(self._connection, requests, surface) as stream:
            yield from stream.results()
