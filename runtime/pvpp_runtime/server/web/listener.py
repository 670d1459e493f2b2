"""Listens on the web port, in a thread of its own, and lets in what may come in."""

import asyncio
import logging
import socket
import threading
from collections.abc import Callable, Coroutine, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import grpc
from aiohttp import typedefs, web
from aiohttp.http import HttpProcessingError
from google.protobuf.descriptor import ServiceDescriptor

from pvpp._transport.connection import SERVICE
from pvpp.closing import Closing
from pvpp.frame import MAX_FRAME_BYTES
from pvpp.v1 import viewer_pb2
from pvpp_runtime.server.address import Address
from pvpp_runtime.server.calls import Handler
from pvpp_runtime.server.security import NEEDS_ADMIN_TOKEN, NEEDS_TOKEN, Security
from pvpp_runtime.server.web.call import SocketCall, end_with
from pvpp_runtime.server.web.origins import Origins
from pvpp_runtime.server.web.pages import page_routes

_log = logging.getLogger(__name__)
# aiohttp would quote a malformed header, token and all.
_log.addFilter(
    lambda entry: not (entry.exc_info and isinstance(entry.exc_info[1], HttpProcessingError))
)

_PROTOCOL = "pvpp.v1"
_OFFERS = "Sec-WebSocket-Protocol"
_TOKEN_PREFIX = "bearer."
_VIEWER = viewer_pb2.DESCRIPTOR.services_by_name["ViewerService"]
_HEARTBEAT_SECONDS = 30
_GRACE_SECONDS = 0.3
_UNSENT_BYTES = 2**14


class WebListener(Closing):
    """Takes its port when made. Calls are UNAVAILABLE until `serve`."""

    def __init__(
        self,
        address: Address,
        security: Security,
        allowed_origins: Sequence[str],
        apps: Path | None,
        max_calls: int,
        on_refusal: Callable[[], None],
    ) -> None:
        self._security, self._on_refusal, self._room = security, on_refusal, max_calls
        self._address, tls = address, security.tls_context()
        self._origins = Origins(allowed_origins, tls=bool(tls), loopback=address.is_loopback)
        self._services: dict[str, tuple[ServiceDescriptor, Mapping[str, Handler]]] = {}
        self._warn = lru_cache(maxsize=64)(_log.warning)  # A page that is refused tries again.
        try:
            listening = socket.create_server(  # As with gRPC, [::] includes IPv4.
                (address.host, address.port),
                family=address.family,
                dualstack_ipv6=address.host == "::",
            )
        except OSError as error:
            raise address.unusable() from error
        if hasattr(socket, "TCP_NOTSENT_LOWAT"):
            # What a slow reader can't take should wait in its mailbox, which keeps the newest.
            listening.setsockopt(socket.IPPROTO_TCP, socket.TCP_NOTSENT_LOWAT, _UNSENT_BYTES)
        bound = replace(address, port=listening.getsockname()[1])
        self.url = f"{'https' if tls else 'http'}://{bound}/"
        application = web.Application(middlewares=[self._check_origin])
        application.add_routes([*page_routes(apps), web.get("/{service}/{method}", self._call)])
        self._runner = web.AppRunner(
            application, logger=_log, access_log=None, shutdown_timeout=_GRACE_SECONDS
        )
        self._threads = ThreadPoolExecutor(max_calls, "pvpp-web-call")
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, name="pvpp-web", daemon=True)
        self._thread.start()
        self._run(self._runner.setup())
        self._run(web.SockSite(self._runner, listening, ssl_context=tls).start())

    def serve(self, pressure: Mapping[str, Handler], viewer: Mapping[str, Handler]) -> None:
        pairs = (SERVICE, pressure), (_VIEWER, viewer)
        self._services = {service.full_name: (service, methods) for service, methods in pairs}

    def close(self) -> None:
        if self._loop.is_closed():
            return
        self._run(self._runner.cleanup())
        self._threads.shutdown()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def _run(self, step: Coroutine[Any, Any, None]) -> None:
        asyncio.run_coroutine_threadsafe(step, self._loop).result()

    @web.middleware
    async def _check_origin(
        self, request: web.Request, handler: typedefs.Handler
    ) -> web.StreamResponse:
        origin = request.headers.get("Origin")
        if refusal := self._origins.refusal(request.headers.get("Host", ""), origin):
            self._warn("%s", refusal)
            raise web.HTTPForbidden(text=refusal)
        response = await handler(request)
        if origin and not response.prepared:  # So that such a page can import pvpp.js.
            response.headers.update({"Access-Control-Allow-Origin": origin, "Vary": "Origin"})
        return response

    async def _call(self, request: web.Request) -> web.WebSocketResponse:
        offers = [offer.strip() for offer in request.headers.get(_OFFERS, _PROTOCOL).split(",")]
        if _PROTOCOL not in offers:  # aiohttp would log them all, the token too.
            raise web.HTTPBadRequest(text=f"Offer the protocol {_PROTOCOL}.")
        authorization = _authorization(request, offers)
        admitted = self._security.admits(authorization)
        # A page can't read the status of a handshake, so even a refusal opens the socket.
        connection = web.WebSocketResponse(
            timeout=1,
            protocols=[_PROTOCOL],
            heartbeat=_HEARTBEAT_SECONDS,
            compress=False,
            max_msg_size=MAX_FRAME_BYTES + 1024 if admitted else 2**20,
        )
        await connection.prepare(request)
        name = request.match_info["method"]
        service, methods = self._services.get(request.match_info["service"], (SERVICE, {}))
        if not admitted:
            self._on_refusal()
            await end_with(connection, grpc.StatusCode.UNAUTHENTICATED, NEEDS_TOKEN)
        elif not self._services:
            await end_with(connection, grpc.StatusCode.UNAVAILABLE, "The server is starting.")
        elif name not in methods:
            await end_with(connection, grpc.StatusCode.UNIMPLEMENTED, "There is no such call.")
        elif name == "UseSurface" and not self._security.is_admin(authorization, self._address):
            await end_with(connection, grpc.StatusCode.PERMISSION_DENIED, NEEDS_ADMIN_TOKEN)
        elif not self._room:
            await end_with(connection, grpc.StatusCode.RESOURCE_EXHAUSTED, "Too many calls.")
        else:
            self._room -= 1
            try:
                is_stream = service.methods_by_name[name].client_streaming
                await SocketCall(connection, request, is_stream).run(methods[name], self._threads)
            finally:
                self._room += 1
        return connection


def _authorization(request: web.Request, offers: Sequence[str]) -> str:
    """A page can set no header but the list of protocols, so its token comes there, in hex."""
    for offer in offers:
        if offer.startswith(_TOKEN_PREFIX):
            with suppress(ValueError):
                return f"Bearer {bytes.fromhex(offer.removeprefix(_TOKEN_PREFIX)).decode()}"
    return request.headers.get("Authorization", "")
