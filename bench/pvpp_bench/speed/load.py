"""Keeps a server busy: with clients that never pause, and with a camera that never waits."""

import itertools
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace

from pydantic import BaseModel

from pvpp import Estimator, Frame, Result
from pvpp_bench.speed.latency import Percentiles, frame_by_frame, percentiles
from pvpp_bench.speed.replay import back_and_forth
from pvpp_runtime.sources.latest import LatestFrameReader
from pvpp_runtime.sources.pacing import paced

_MIN_RESULTS = 6


class Throughput(BaseModel):
    clients: int
    frames_per_second: float
    """Of all clients together."""
    latency_ms: Percentiles


class Camera(BaseModel):
    fps: float
    results_per_second: float
    dropped_share: float
    age_ms: Percentiles
    """From a frame's capture to its result."""


def measure_throughput(
    connect: Callable[[], Estimator], frames: Sequence[Frame], clients: int, seconds: float
) -> Throughput:
    """Each client sends its next frame as soon as it has the last one's result."""

    def keep_busy(step: Callable[[Frame], Result]) -> list[float]:
        times_ms, last = [], time.perf_counter()
        for frame in back_and_forth(frames):
            step(frame)
            before, last = last, time.perf_counter()
            times_ms.append(1000 * (last - before))
            if last - start > seconds or stop.is_set():
                break
        return times_ms

    with ExitStack() as stack:
        steps = [_tracking(connect, frames[0], stack) for _ in range(clients)]
        pool, stop = stack.enter_context(ThreadPoolExecutor(clients)), threading.Event()
        stack.callback(stop.set)  # On Ctrl-C, the clients must be idle before their streams close.
        start = time.perf_counter()
        times_ms = list(itertools.chain.from_iterable(pool.map(keep_busy, steps)))
        rate = len(times_ms) / (time.perf_counter() - start)
    return Throughput(clients=clients, frames_per_second=rate, latency_ms=percentiles(times_ms))


def measure_camera(
    connect: Callable[[], Estimator], frames: Sequence[Frame], fps: float, seconds: float
) -> Camera:
    """Play `frames` at `fps`, and always send the newest, as `pvpp-run` does with a camera."""
    timed = (
        replace(frame, capture_time_ns=round(index * 1e9 / fps))
        for index, frame in enumerate(back_and_forth(frames))
    )
    ages_ms, dropped, times_ns = [], [], []
    with ExitStack() as stack:
        step = _tracking(connect, frames[0], stack)
        for captured in stack.enter_context(LatestFrameReader(paced(timed), "The paced camera")):
            captured_at_ns = step(captured.frame).capture_time_ns
            times_ns.append(time.perf_counter_ns())
            ages_ms.append((times_ns[-1] - captured_at_ns) / 1e6)
            dropped.append(captured.dropped)
            if len(times_ns) >= _MIN_RESULTS and times_ns[-1] - times_ns[0] >= seconds * 1e9:
                break
    # Between the first result and the last: counting both ends would flatter a short run.
    intervals, skipped = len(times_ns) - 1, sum(dropped[1:])
    return Camera(
        fps=fps,
        results_per_second=min(intervals * 1e9 / (times_ns[-1] - times_ns[0]), fps),
        dropped_share=skipped / (intervals + skipped),
        age_ms=percentiles(ages_ms),
    )


def _tracking(
    connect: Callable[[], Estimator], first: Frame, stack: ExitStack
) -> Callable[[Frame], Result]:
    """Open a stream, and let it connect and find the hand before anything is timed."""
    step = stack.enter_context(frame_by_frame(stack.enter_context(connect())))
    step(first)
    return step
