"""Listens for gRPC calls, with the standard health and reflection services beside our own."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import grpc
from grpc_health.v1 import health, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from pvpp import PvppError, Result
from pvpp._transport.connection import KEEPALIVE_MS, SERVICE
from pvpp.closing import Closing
from pvpp.frame import MAX_FRAME_BYTES
from pvpp_runtime.estimator import LocalEstimator
from pvpp_runtime.server.address import Address
from pvpp_runtime.server.admission import Limits
from pvpp_runtime.server.calls import Call, CallLog, Handler
from pvpp_runtime.server.health import Health
from pvpp_runtime.server.interceptors import SilenceLimit, TokenCheck
from pvpp_runtime.server.metrics import Metrics
from pvpp_runtime.server.security import Security
from pvpp_runtime.server.service import PressureService
from pvpp_runtime.server.session import CameraSession
from pvpp_runtime.server.setup import SurfaceFile
from pvpp_runtime.server.tuio import DEFAULT_VERSION, TuioSender, Version
from pvpp_runtime.server.viewer import ViewerService
from pvpp_runtime.sources import Source

if TYPE_CHECKING:
    from pvpp_runtime.server.web import WebListener

_SPARE_THREADS = 96  # For health checks, refusals and silent calls, when the service is full.
_HEALTH_THREADS = 64
_GRACE_SECONDS = 0.7
_OPTIONS = (
    # gRPC's default lets a second server share the port, and take some of the calls, in silence.
    ("grpc.so_reuseport", 0),
    # Left to choose, gRPC takes in many megabytes for each call before we have asked for any.
    ("grpc.http2.bdp_probe", 0),
    ("grpc.http2.lookahead_bytes", 2**20),
    # A client that vanishes without a word would hold its place for ever.
    ("grpc.keepalive_time_ms", 30_000),
    ("grpc.http2.min_ping_interval_without_data_ms", KEEPALIVE_MS // 2),
)


class Server(Closing):
    """Takes its port when made, so that a clash shows before a bundle is loaded.

    Raises:
        PvppError: `listen` isn't "host:port", can't be bound, or is beyond loopback without the
            `security` for it. Port 0 takes any free one.
    """

    def __init__(
        self, listen: str, security: Security | None = None, limits: Limits | None = None
    ) -> None:
        address, security = Address.parse(listen), security or Security()
        security.require_for(address)
        self._security = security
        self.failure: BaseException | None = None
        """Set by `fail`. The owner should close and exit."""
        self._limits = limits = limits or Limits()
        self._metrics = Metrics()
        self._health = Health()
        self._closers = ExitStack()
        self._listeners: list[grpc.Server] = []
        self._service: PressureService | None = None
        self._web: WebListener | None = None
        self._tuio: TuioSender | None = None
        refusals = self._metrics.calls.labels("any", "UNAUTHENTICATED")
        count = self._max_calls = (
            limits.streams
            + limits.queue
            + limits.subscribers
            + limits.silent_calls
            + _SPARE_THREADS
        )
        self._server = grpc.server(
            self._closers.enter_context(ThreadPoolExecutor(count, "pvpp-call")),
            interceptors=[TokenCheck(security, refusals.inc), SilenceLimit()],
            options=(*_OPTIONS, ("grpc.max_receive_message_length", MAX_FRAME_BYTES + 1024)),
            maximum_concurrent_rpcs=count,
        )
        self.address = self._listen(self._server, address, security.credentials())

    def serve_health(self, listen: str) -> str:
        """Also answer health checks alone, without TLS, which Kubernetes' probes lack."""
        threads = self._closers.enter_context(ThreadPoolExecutor(_HEALTH_THREADS, "pvpp-health"))
        options = (*_OPTIONS, ("grpc.max_receive_message_length", 1024))
        server = grpc.server(
            threads,
            interceptors=[SilenceLimit()],
            options=options,
            maximum_concurrent_rpcs=_HEALTH_THREADS,
        )
        bound = self._listen(server, Address.parse(listen), None)
        server.start()
        return bound

    def serve_metrics(self, listen: str) -> str:
        return str(self._closers.enter_context(self._metrics.served(Address.parse(listen))))

    def serve_web(
        self, listen: str, allowed_origins: Sequence[str] = (), apps: Path | None = None
    ) -> str:
        """Serve the viewer, the folder `apps`, and every call by WebSocket. Returns the URL."""
        from pvpp_runtime.server.web import WebListener  # aiohttp takes time and memory to import.

        address = Address.parse(listen)
        self._security.require_for(address)
        refusals = self._metrics.calls.labels("any", "UNAUTHENTICATED")
        self._web = self._closers.enter_context(
            WebListener(
                address, self._security, allowed_origins, apps, self._max_calls, refusals.inc
            )
        )
        return self._web.url

    def send_tuio(self, target: str, version: Version = DEFAULT_VERSION) -> None:
        """Also send the camera's touches to `target`, "host:port", over UDP."""
        address = Address.parse(target, "send TUIO to")
        if not address.is_loopback and not self._security.insecure:
            raise PvppError(
                f"TUIO has no TLS and no token, and touches show what people type. To send it to "
                f"{target}, on a network that you trust, add --insecure."
            )
        self._tuio = self._closers.enter_context(TuioSender(address, version))

    def start(
        self,
        estimator: LocalEstimator,
        source: Source | None = None,
        surface_file: SurfaceFile | None = None,
    ) -> None:
        """Raises `SourceError` or `SurfaceError` if `source` gives no first frame that fits.

        The estimator's surface is that of `source`, or without one, that of clients' frames. A
        surface that is calibrated in the viewer replaces `surface_file`.
        """
        camera = None
        if source:
            camera = CameraSession(
                estimator.models, source, estimator.surface, self._limits.subscribers
            )
            self._closers.enter_context(camera)
        self._service = PressureService(estimator, camera, self._limits, self._metrics)
        log = CallLog(self._metrics, self.fail)
        handlers = log.handlers(self._service.methods())
        self._server.add_generic_rpc_handlers([_grpc_handler(handlers)])
        if self._web:
            self._web.serve(
                handlers, log.handlers(ViewerService(estimator, camera, surface_file).methods())
            )
        names = (SERVICE.full_name, health.SERVICE_NAME, reflection.SERVICE_NAME)
        reflection.enable_server_reflection(names, self._server)
        self._metrics.watch(
            "pvpp_serving", "1 unless the camera is away", lambda: self._health.serving
        )
        self._health.set_serving(True)
        self._server.start()
        if camera:
            camera.start(self, self.fail)

    def publish(self, result: Result) -> None:
        if self._tuio:
            self._tuio.send(result)
        if result.end_of_stream:
            self.camera_lost()
        else:
            self._metrics.count_live(result)
            if not (self._health.serving or self.failure):
                self._health.set_serving(True)
            self._health.set_camera(is_well=set(result.alerts) <= {"hand_too_small"})

    def camera_lost(self) -> None:
        self._health.set_camera(is_well=False)
        self._metrics.clear_live()
        if self._health.serving:
            self._metrics.camera_losses.inc()
            self._health.set_serving(False)

    def fail(self, error: BaseException) -> None:
        """From any thread, say that a part of the server has died, as with a lost GPU."""
        self.failure = error
        self._health.enter_graceful_shutdown()

    def close(self) -> None:
        """Lift open touches, let calls finish for a moment, end the rest, and free the ports."""
        self._health.enter_graceful_shutdown()
        with suppress(ValueError):  # It has been started. One that never was would keep its port.
            self._server.start()
        stopping = [listener.stop(_GRACE_SECONDS) for listener in self._listeners]
        if self._service:
            self._service.stop()
        for stopped in stopping:
            stopped.wait()
        self._closers.close()

    def _listen(
        self, server: grpc.Server, address: Address, credentials: grpc.ServerCredentials | None
    ) -> str:
        try:
            port = (
                server.add_secure_port(str(address), credentials)
                if credentials
                else server.add_insecure_port(str(address))
            )
        except RuntimeError as error:
            raise address.unusable() from error
        health_pb2_grpc.add_HealthServicer_to_server(self._health, server)
        self._listeners.append(server)
        return str(Address(address.host, port))


def _grpc_handler(handlers: Mapping[str, Handler]) -> grpc.GenericRpcHandler:
    """Each takes a stream, which on the wire is the same, so that it reads its request itself."""

    def method_handler(name: str) -> Any:
        def stream(requests: Iterator[bytes], context: grpc.ServicerContext) -> Iterator[bytes]:
            return handlers[name](Call(context, requests))

        if SERVICE.methods_by_name[name].server_streaming:
            return grpc.stream_stream_rpc_method_handler(stream)
        return grpc.stream_unary_rpc_method_handler(
            lambda *call: next(iter([*stream(*call)]), None)
        )

    return grpc.method_handlers_generic_handler(
        SERVICE.full_name, {name: method_handler(name) for name in handlers}
    )
