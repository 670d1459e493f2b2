"""Prometheus metrics. None counts touches, whose timing would show what is typed."""

from __future__ import annotations

from collections.abc import Callable

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector
from prometheus_client import Info as InfoMetric

from pvpp import Info, Result

_SECONDS = (0.001, 0.002, 0.005, 0.01, 0.02, 0.035, 0.05, 0.1, 0.2, 0.5, 1, 2)


class Metrics:
    def __init__(self) -> None:
        registry = self.registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self.calls = Counter(
            "pvpp_calls", "Calls that ended", ["method", "code"], registry=registry
        )
        self.frames = Counter(
            "pvpp_frames", "Frames that were estimated", ["origin"], registry=registry
        )
        self.camera_losses = Counter(
            "pvpp_camera_losses", "Times the camera went", registry=registry
        )
        self.stages = Histogram(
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

    def describe(self, info: Info) -> None:
        labels = {
            name: getattr(info, name) for name in ("version", "backend", "precision", "weights")
        }
        InfoMetric("pvpp", "What is running", registry=self.registry).info(labels)

    def watch(self, name: str, meaning: str, read: Callable[[], float]) -> None:
        Gauge(name, meaning, registry=self.registry).set_function(read)

    def count_live(self, result: Result) -> None:
        self.frames.labels("camera").inc()
        self._dropped.inc(result.dropped_frames)
        times_ms = vars(result.stage_times)
        self._age.observe(sum(times_ms.values()) / 1000)
        for name, time_ms in times_ms.items():
            self.stages.labels("camera", name.removesuffix("_ms")).observe(time_ms / 1000)
