"""The asyncio client of `pvpp-serve`: the twin of `pvpp.connect`.

It doesn't use grpc.aio, which can lose a stream's status when it arrives during a write.
"""

from __future__ import annotations

import asyncio
from collections.abc import (
    AsyncGenerator,
    AsyncIterable,
    AsyncIterator,
    Awaitable,
    Callable,
    Iterable,
    Iterator,
)
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import asynccontextmanager
from typing import Any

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
from pvpp.frame import Frame
from pvpp.options import Forecasting, ResultOptions, SurfaceChoice, read_surface, with_options
from pvpp.results import CropResult, Info, Result
from pvpp.v1 import pressure_pb2 as pb


def connect(
    address: str = DEFAULT_ADDRESS,
    *,
    token: str | None = None,
    tls: Tls = None,
    timeout_seconds: float | None = DEFAULT_TIMEOUT_SECONDS,
    reconnect_seconds: float = DEFAULT_RECONNECT_SECONDS,
) -> AsyncEstimator:
    """As `pvpp.connect`, for use in `async with`."""
    return AsyncEstimator(Connection(address, token, tls, timeout_seconds, reconnect_seconds))


class AsyncEstimator:
    """`pvpp.RemoteEstimator` with coroutines. Tasks may share one."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    async def info(self) -> Info:
        return wire.decode_info((await self._call("GetInfo", b"")).info)

    async def estimate(
        self,
        frame: Frame,
        *,
        maps: bool = True,
        surface_image: bool = False,
        parts: bool = False,
        surface: SurfaceChoice = True,
    ) -> Result:
        options = ResultOptions(maps, surface_image, parts)
        request = frame_request(pb.EstimateRequest, frame, options, read_surface(surface))
        return wire.decode_result((await self._call("Estimate", request)).result)

    async def estimate_crop(self, frame: Frame) -> CropResult:
        return wire.decode_crop_result(await self._call("EstimateCrop", crop_request(frame)))

    async def stream(
        self,
        frames: Iterable[Frame] | AsyncIterable[Frame],
        *,
        maps: bool = True,
        surface_image: bool = False,
        parts: bool = False,
        forecast: Forecasting = False,
        hints: bool = False,
        stage_times: bool = False,
        surface: SurfaceChoice = True,
    ) -> AsyncGenerator[Result, None]:
        """Track hands over `frames`. A plain iterable is read in a thread, so it may block."""
        loop = asyncio.get_running_loop()
        source = _FromLoop(aiter(frames), loop) if isinstance(frames, AsyncIterable) else frames
        options = ResultOptions(maps, surface_image, parts, hints, stage_times)
        stream = OpenStream(
            self._connection, with_options(source, options, forecast), read_surface(surface)
        )
        async with _in_a_thread(stream) as receive:
            try:
                while result := await receive():
                    yield result
            finally:
                stream.cancel()
                if isinstance(source, _FromLoop):
                    source.cancel()

    async def subscribe(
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
    ) -> AsyncGenerator[Result, None]:
        """As `pvpp.RemoteEstimator.subscribe`."""
        options = ResultOptions(maps, surface_image, parts, hints, hands=hands)
        request = subscribe_request(options.with_forecast(forecast))
        subscription = Subscription(self._connection, request, reconnect, wait, silence_seconds)
        async with _in_a_thread(subscription) as receive:
            while result := await receive():
                yield result

    async def close(self) -> None:
        self._connection.close()

    async def __aenter__(self) -> AsyncEstimator:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def _call(self, method: str, request: bytes) -> Any:
        connection = self._connection
        call = connection.start(method, request)
        done: Future[None] = Future()
        done.set_running_or_notify_cancel()
        call.add_done_callback(lambda _: done.set_result(None))
        try:
            await asyncio.wrap_future(done)
        finally:
            call.cancel()
        with connection.typed_errors():
            return call.result()


@asynccontextmanager
async def _in_a_thread(
    call: OpenStream | Subscription,
) -> AsyncIterator[Callable[[], Awaitable[Result | None]]]:
    """Yield a function that awaits the next result of `call`, and close `call` afterwards."""
    loop, results = asyncio.get_running_loop(), call.results()
    # A thread of its own, or many waiting calls would use up the loop's.
    thread = ThreadPoolExecutor(1, thread_name_prefix="pvpp-results")
    try:
        yield lambda: loop.run_in_executor(thread, next, results, None)
    finally:
        call.cancel()
        closed = loop.run_in_executor(thread, call.close)
        thread.shutdown(wait=False)
        await closed


class _FromLoop(Iterator[Frame]):
    """Lets another thread read frames that are made on an event loop."""

    def __init__(self, frames: AsyncIterator[Frame], loop: asyncio.AbstractEventLoop) -> None:
        self._frames = frames
        self._loop = loop
        self._pending: Future[Frame] = Future()

    def __next__(self) -> Frame:
        async def read() -> Frame:
            return await anext(self._frames)

        self._pending = asyncio.run_coroutine_threadsafe(read(), self._loop)
        try:
            return self._pending.result()
        except StopAsyncIteration:
            raise StopIteration from None

    def cancel(self) -> None:
        self._pending.cancel()
