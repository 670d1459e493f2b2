"""One call on one WebSocket.

Each binary message is a request or a response. The client's text "end" closes its side of a
stream. The server's last message is text: the call's status, as JSON.
"""

from __future__ import annotations

import asyncio
import concurrent.futures
from collections.abc import Callable, Coroutine, Iterator
from contextlib import closing, suppress
from typing import Any, TypeVar

import grpc
from aiohttp import WSMsgType, web
from google.protobuf.descriptor import MethodDescriptor

from pvpp_runtime.server.calls import Context

_Value = TypeVar("_Value")

_FIRST_REQUEST_SECONDS = 30


async def end_with(socket: web.WebSocketResponse, code: grpc.StatusCode, details: str) -> None:
    with suppress(ConnectionError):
        await socket.send_json({"code": code.name, "message": details})
    await socket.close()


class SocketCall:
    """A `Context` for a service's method, which runs in a thread while the socket is read here."""

    def __init__(self, socket: web.WebSocketResponse, peer: str) -> None:
        self._socket, self._peer, self._loop = socket, peer, asyncio.get_running_loop()
        self._requests: asyncio.Queue[bytes | None] = asyncio.Queue(1)
        self._over: concurrent.futures.Future[None] = concurrent.futures.Future()
        self._code, self._details = grpc.StatusCode.OK, ""

    async def run(
        self,
        shape: MethodDescriptor,
        method: Callable[[Any, Context], Any],
        threads: concurrent.futures.Executor,
    ) -> None:
        reading = asyncio.create_task(self._read(shape.client_streaming))
        try:
            await self._loop.run_in_executor(threads, self._answer, shape, method)
        finally:
            self._end()
            reading.cancel()
        await asyncio.wait([reading])
        await end_with(self._socket, self._code, self._details)

    def peer(self) -> str:
        return self._peer

    def is_active(self) -> bool:
        return not self._over.done()

    def add_callback(self, callback: Callable[[], None]) -> None:
        self._over.add_done_callback(lambda _: callback())

    def send_initial_metadata(self, metadata: tuple[tuple[str, str], ...]) -> None:
        """A WebSocket has none."""

    def set_code(self, code: grpc.StatusCode) -> None:
        self._code = code

    def set_details(self, details: str) -> None:
        self._details = details

    async def _read(self, is_stream: bool) -> None:
        """Pass requests on, and go on reading after the last, to see the client leave."""
        expecting = True
        try:
            async for message in self._socket:
                if message.type not in (WSMsgType.BINARY, WSMsgType.TEXT):
                    break
                if expecting:
                    request = message.data if message.type == WSMsgType.BINARY else None
                    expecting = is_stream and request is not None
                    await self._requests.put(request)
        finally:
            self._end()

    def _end(self) -> None:
        if not self._over.done():
            self._over.set_result(None)

    def _answer(self, shape: MethodDescriptor, method: Callable[[Any, Context], Any]) -> None:
        requests: Iterator[bytes] = iter(lambda: self._await(self._requests.get()), None)
        try:
            if shape.client_streaming:
                answer = method(requests, self)
            elif (request := self._await(self._requests.get(), _FIRST_REQUEST_SECONDS)) is not None:
                answer = method(request, self)
            else:
                self._code = grpc.StatusCode.INVALID_ARGUMENT
                self._details = "Send the request as a binary message."
                return
            if shape.server_streaming:
                with closing(answer):
                    for response in answer:
                        self._await(self._socket.send_bytes(response))
            elif self._code == grpc.StatusCode.OK:
                self._await(self._socket.send_bytes(answer))
        except (grpc.RpcError, ConnectionError):
            self._code = grpc.StatusCode.CANCELLED

    def _await(self, step: Coroutine[Any, Any, _Value], seconds: float | None = None) -> _Value:
        """From a thread, wait for `step`. Raises as gRPC does if the call ends first."""
        if self._over.done():
            step.close()
            raise grpc.RpcError
        future = asyncio.run_coroutine_threadsafe(step, self._loop)
        either: list[concurrent.futures.Future[Any]] = [future, self._over]
        concurrent.futures.wait(either, seconds, concurrent.futures.FIRST_COMPLETED)
        if future.cancel():
            raise grpc.RpcError
        return future.result()
