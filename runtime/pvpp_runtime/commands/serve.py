"""`pvpp-serve`."""

import ctypes
import logging
import platform
import signal
import threading
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Option

from pvpp._transport.connection import DEFAULT_ADDRESS
from pvpp_runtime import load
from pvpp_runtime.bundle import DEFAULT_BUNDLE
from pvpp_runtime.commands import options
from pvpp_runtime.commands.camera import with_camera_options
from pvpp_runtime.commands.logs import start_log
from pvpp_runtime.commands.program import Program
from pvpp_runtime.server import Limits, Security, Server
from pvpp_runtime.server.setup import SurfaceFile
from pvpp_runtime.server.tuio import DEFAULT_VERSION, Version
from pvpp_runtime.sources import CameraSettings, Source, open_source
from pvpp_runtime.sources.calibration import as_calibrated
from pvpp_runtime.surface import Surface

_log = logging.getLogger(__name__)

_M_ARENA_MAX = -8


@with_camera_options
def serve(
    bundle: options.BundleArgument = DEFAULT_BUNDLE,
    listen: Annotated[
        str, Option(metavar="HOST:PORT", help="Where to listen. Port 0 takes any free one.")
    ] = DEFAULT_ADDRESS,
    source: Annotated[
        str | None,
        Option(
            "--source",
            metavar="SOURCE",
            envvar="PVPP_SOURCE",
            help="A camera for subscribers. A file loops.",
        ),
    ] = None,
    surface: options.SurfaceOption = None,
    sensitivity: options.SensitivityOption = None,
    glass: options.GlassOption = False,
    web: Annotated[
        str | None, Option(metavar="[HOST:]PORT", help="Serve the viewer, and WebSocket clients.")
    ] = None,
    allow_origin: Annotated[
        list[str] | None,
        Option(metavar="URL", help="Let pages from there use the socket. Can be repeated."),
    ] = None,
    apps: Annotated[
        Path | None,
        Option(exists=True, file_okay=False, metavar="FOLDER", help="Serve its pages at /apps/."),
    ] = None,
    tuio: Annotated[
        str | None, Option(metavar="[HOST:]PORT", help="Send the camera's touches there, by UDP.")
    ] = None,
    tuio_version: Annotated[
        Version, Option(metavar="1.1|2.0|both", help="The version of TUIO that --tuio sends.")
    ] = DEFAULT_VERSION,
    backend: options.BackendOption = "auto",
    precision: options.PrecisionOption = "auto",
    tls_cert: Annotated[
        Path | None, Option(metavar="FILE", help="A PEM certificate chain.")
    ] = None,
    tls_key: Annotated[Path | None, Option(metavar="FILE", help="Its PEM key.")] = None,
    token_file: options.TokenFileOption = None,
    admin_token_file: Annotated[
        Path | None,
        Option(metavar="FILE", help="Holds a second token, which may also replace the surface."),
    ] = None,
    insecure: Annotated[
        bool, Option("--insecure", help="Listen beyond loopback without TLS and a token.")
    ] = False,
    metrics: Annotated[
        str | None, Option(metavar="[HOST:]PORT", help="Serve Prometheus metrics over HTTP.")
    ] = None,
    health: Annotated[
        str | None, Option(metavar="[HOST:]PORT", help="Also answer health checks without TLS.")
    ] = None,
    log_format: Annotated[
        Literal["text", "json"], Option(metavar="text|json", help="Of standard error.")
    ] = "text",
    max_streams: Annotated[int, Option(min=1, help="The most that may be open.")] = Limits.streams,
    max_queue: Annotated[
        int, Option(min=1, help="The most single frames that may wait.")
    ] = Limits.queue,
    max_subscribers: Annotated[int, Option(min=1, help="The most at once.")] = Limits.subscribers,
    max_frames_mib: Annotated[
        int, Option(min=1, help="The most memory that clients' frames may take.")
    ] = Limits.frames_mib,
    *,
    settings: CameraSettings,
) -> None:
    """Serve touches, peaks, pressure maps and contact labels over gRPC.

    Clients send their own frames, or subscribe to the camera that --source names.

    Examples:
      pvpp-serve
      pvpp-serve --source 0 --surface surface.json
      pvpp-serve --source 0 --web 8080 --tuio 127.0.0.1:3333
      pvpp-serve --listen 0.0.0.0:50051 --tls-cert cert.pem --tls-key key.pem --token-file token
    """
    _share_one_heap()
    start_log(as_json=log_format == "json")
    if source is None and settings != CameraSettings():
        raise typer.BadParameter("camera settings apply to --source, not to clients' frames.")
    if tuio and source is None:
        raise typer.BadParameter("it sends the touches of a --source.", param_hint="--tuio")
    if not web and (allow_origin or apps):
        raise typer.BadParameter("--allow-origin and --apps need --web.")
    for secret in filter(None, (token_file, admin_token_file, tls_key)):
        if apps and secret.resolve().is_relative_to(apps.resolve()):
            raise typer.BadParameter(f"it would publish {secret}. Move that.", param_hint="--apps")
    camera = None if source is None else open_source(source, settings)
    file = SurfaceFile(surface) if surface else _viewers_file(camera) if web else None
    calibrated = Surface.open(file.path) if file and (file.path.exists() or not web) else None
    if camera and calibrated:
        camera = as_calibrated(camera, calibrated)
    admin_token = options.read_token(admin_token_file) if admin_token_file else None
    security = Security(tls_cert, tls_key, options.read_token(token_file), insecure, admin_token)
    stop = threading.Event()
    with ExitStack() as stack:
        server = stack.enter_context(
            Server(
                listen, security, Limits(max_streams, max_queue, max_subscribers, max_frames_mib)
            )
        )
        threading.excepthook = partial(_on_thread_death, server)
        if metrics:
            _log.info("Metrics at http://%s/metrics", server.serve_metrics(_on_loopback(metrics)))
        if health:
            _log.info("Health checks at %s", server.serve_health(_on_loopback(health)))
        if tuio:
            server.send_tuio(_on_loopback(tuio), tuio_version)
        url = web and server.serve_web(_on_loopback(web), allow_origin or (), apps)
        estimator = stack.enter_context(
            load(
                bundle,
                backend=backend,
                precision=precision,
                surface=calibrated,
                glass=glass,
                sensitivity=sensitivity,
            )
        )
        stack.callback(server.close)  # Before the estimator that its calls use.
        server.start(estimator, camera, file)
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: stop.set())
        if file and calibrated:
            size_mm = calibrated.width_mm, calibrated.height_mm
            _log.info("Touches are in mm, on %g×%g, from %s.", *size_mm, file.path)
        elif surface:
            _log.warning(
                "There is no %s yet, so touches are in pixels. Set up in the viewer.", surface
            )
        elif camera and web:
            _log.info("Touches are in pixels. For millimetres and newtons, set up in the viewer.")
        elif camera:
            _log.info("Touches are in pixels. For millimetres and newtons, give --surface.")
        if url:
            _log.info("The viewer is at %s", url)
        _log.info(
            "Listening on %s",
            server.address,
            extra={"event": "listening", "address": server.address},
        )
        # A signal that lands on another thread is handled only when this one wakes.
        while not stop.wait(0.1):
            if server.failure:
                raise server.failure
    _log.info("Stopped")


def _viewers_file(camera: Source | None) -> SurfaceFile:
    """Its name stands for the camera and its settings, so that another never takes it up."""
    return SurfaceFile(
        Path(f"pvpp-surface-{camera.digest if camera else 'clients'}.json"), was_named=False
    )


def _share_one_heap() -> None:
    """glibc gives threads heaps of their own, each of which would keep the frames that it freed."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)


def _on_thread_death(server: Server, death: threading.ExceptHookArgs) -> None:
    """What depends on that thread would hang, with health at SERVING."""
    server.fail(death.exc_value or death.exc_type())


def _on_loopback(listen: str) -> str:
    return f"127.0.0.1:{listen}" if listen.isdecimal() else listen


main = Program(serve)
