"""Prometheus metrics."""

import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from socketserver import ThreadingTCPServer

from prometheus_client import (
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    MetricsHandler,
    ProcessCollector,
)
from prometheus_client import Info as InfoMetric

from pvpp import REMEDIES, Info, Result, StageTimes
from pvpp_runtime.server.address import Address

_SECONDS = (0.001, 0.002, 0.005, 0.01, 0.02, 0.035, 0.05, 0.1, 0.2, 0.5, 1, 2)
_REQUEST_SECONDS = 5  # A connection that sends nothing would keep its thread for ever.
_TOUCH_BATCH_SECONDS = 5  # Counted one by one, their timing would show what is typed.


class Metrics:
    def __init__(self) -> None:
        registry = self.registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self.calls = Counter(
            "pvpp_calls", "Calls that ended", ["method", "code"], registry=registry
        )
        self._frames = Counter(
            "pvpp_frames", "Frames that were estimated", ["origin"], registry=registry
        )
        self.camera_losses = Counter(
            "pvpp_camera_losses", "Times the camera went", registry=registry
        )
        self._stages = Histogram(
            "pvpp_stage_seconds",
            "Time for a frame",
            ["origin", "stage"],
            registry=registry,
            buckets=_SECONDS,
        )
        self._dropped = Counter(
            "pvpp_dropped_frames", "Camera frames passed over", registry=registry
        )
        self._age = Histogram(
            "pvpp_result_age_seconds", "From capture to result", registry=registry, buckets=_SECONDS
        )
        self._hands = Gauge("pvpp_hands", "Hands that the camera sees", registry=registry)
        self._touches = Counter("pvpp_touches", "The camera's touches", registry=registry)
        alert = Gauge("pvpp_alert", "1 while the camera has it", ["alert"], registry=registry)
        self._alerts = {name: alert.labels(name) for name in REMEDIES}
        self._uncounted_touches, self._touches_due_at = 0, 0.0

    @contextmanager
    def served(self, address: Address) -> Iterator[Address]:
        """Answer HTTP requests at `address`, and yield it with the port that was taken."""

        # The library's own server asks DNS for this machine's name.
        class Listener(ThreadingTCPServer):
            address_family, daemon_threads = address.family, True
            allow_reuse_address = os.name == "posix"  # On Windows it would share the port.

        handler = MetricsHandler.factory(self.registry)
        handler.timeout = _REQUEST_SECONDS  # type: ignore[attr-defined]
        try:
            http = Listener((address.host, address.port), handler)
        except OSError as error:
            raise address.unusable() from error
        with http:
            threading.Thread(target=http.serve_forever, args=(0.1,), daemon=True).start()
            try:
                yield Address(address.host, http.server_address[1])
            finally:
                http.shutdown()

    def describe(self, info: Info) -> None:
        labels = {
            name: getattr(info, name) for name in ("version", "backend", "precision", "weights")
        }
        InfoMetric("pvpp", "What is running", registry=self.registry).info(labels)

    def watch(self, name: str, meaning: str, read: Callable[[], float]) -> None:
        Gauge(name, meaning, registry=self.registry).set_function(read)

    def count_frame(self, origin: str, times: StageTimes | None = None) -> None:
        self._frames.labels(origin).inc()
        for stage, time_ms in vars(times).items() if times else ():
            self._stages.labels(origin, stage.removesuffix("_ms")).observe(time_ms / 1000)

    def count_live(self, result: Result) -> None:
        self.count_frame("camera", result.stage_times)
        self._dropped.inc(result.dropped_frames)
        self._age.observe(sum(vars(result.stage_times).values()) / 1000)
        self._hands.set(len(result.hands))
        for name, gauge in self._alerts.items():
            gauge.set(name in result.alerts)
        self._uncounted_touches += sum(touch.phase == "down" for touch in result.touches)
        if (now := time.monotonic()) >= self._touches_due_at:
            self._touches.inc(self._uncounted_touches)
            self._uncounted_touches, self._touches_due_at = 0, now + _TOUCH_BATCH_SECONDS

    def clear_live(self) -> None:
        """A camera that is away has no hands and no alerts."""
        for gauge in (self._hands, *self._alerts.values()):
            gauge.set(0)
