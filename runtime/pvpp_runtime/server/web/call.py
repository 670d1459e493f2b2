"""One call on one WebSocket.

Each binary message is a request or a response. The client's text "end" closes its side of a
stream. The server's last message is text: the call's status, as JSON.
"""

import asyncio
import concurrent.futures
from collections.abc import Callable, Coroutine
from contextlib import closing, suppress
from typing import Any, TypeVar

import grpc
from aiohttp import WSMsgType, web

from pvpp_runtime.server.calls import Call, Handler

_Value = TypeVar("_Value")


async def end_with(socket: web.WebSocketResponse, code: grpc.StatusCode, details: str) -> None:
    with suppress(ConnectionError):
        await socket.send_json({"code": code.name, "message": details})
    await socket.close()


class SocketCall:
    """A `Context` for a service's method, which runs in a thread.

    The socket is read only when the method wants a request, so frames can't pile up.
    """

    def __init__(
        self, socket: web.WebSocketResponse, request: web.Request, is_stream: bool
    ) -> None:
        assert request.transport
        self._socket, self._transport, self._is_stream = socket, request.transport, is_stream
        self._peer, self._loop = f"websocket:{request.remote}", asyncio.get_running_loop()
        self._over: concurrent.futures.Future[None] = concurrent.futures.Future()
        self._readers: list[asyncio.Task[Any]] = []
        self._code, self._details = grpc.StatusCode.OK, ""

    async def run(self, handler: Handler, threads: concurrent.futures.Executor) -> None:
        self._transport.pause_reading()
        try:
            await self._loop.run_in_executor(threads, self._answer, handler)
        finally:
            self._end()
            for reader in self._readers:
                reader.cancel()
        await asyncio.gather(*self._readers, return_exceptions=True)
        self._transport.resume_reading()
        await end_with(self._socket, self._code, self._details)

    def peer(self) -> str:
        return self._peer

    def is_active(self) -> bool:
        return not self._over.done()

    def cancel(self) -> None:
        self._end()

    def add_callback(self, callback: Callable[[], None]) -> None:
        self._over.add_done_callback(lambda _: callback())

    def send_initial_metadata(self, metadata: tuple[tuple[str, str], ...]) -> None:
        """A WebSocket has none."""

    def set_code(self, code: grpc.StatusCode) -> None:
        self._code = code

    def set_details(self, details: str) -> None:
        self._details = details

    async def _receive(self) -> bytes | None:
        self._transport.resume_reading()
        self._readers = [asyncio.create_task(self._socket.receive())]
        message = await self._readers[0]
        if message.type not in (WSMsgType.BINARY, WSMsgType.TEXT):
            self._end()
            raise grpc.RpcError
        request: bytes | None = message.data if message.type == WSMsgType.BINARY else None
        is_last = request is None or not self._is_stream
        self._readers = [asyncio.create_task(self._await_leaving())] if is_last else []
        return request

    async def _await_leaving(self) -> None:
        try:
            async for _ in self._socket:
                pass
        finally:
            self._end()

    def _end(self) -> None:
        with suppress(concurrent.futures.InvalidStateError):
            self._over.set_result(None)

    def _answer(self, handler: Handler) -> None:
        requests = iter(lambda: self._await(self._receive()), None)
        with (
            suppress(grpc.RpcError, ConnectionError),
            closing(handler(Call(self, requests))) as answer,
        ):
            for response in answer:
                self._await(self._socket.send_bytes(response))
        if self._code == grpc.StatusCode.CANCELLED:  # If the client is still there, we ended it.
            self._code = grpc.StatusCode.UNAVAILABLE
            self._details = "The call was idle, and the server needed its place."

    def _await(self, step: Coroutine[Any, Any, _Value]) -> _Value:
        """From a thread, wait for `step`. Raises as gRPC does if the call ends first."""
        if self._over.done():
            step.close()
            raise grpc.RpcError
        future = asyncio.run_coroutine_threadsafe(step, self._loop)
        either: list[concurrent.futures.Future[Any]] = [future, self._over]
        concurrent.futures.wait(either, return_when=concurrent.futures.FIRST_COMPLETED)
        if future.cancel():
            raise grpc.RpcError
        return future.result()
