"""Watches the sensors while a server is kept busy."""

import statistics
import threading
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from pydantic import BaseModel

from pvpp_bench.speed.sensors import Sample, Sensors

POWER_SECONDS = 4
"""Meters lag by about a second, and the first third of a run is left out for that."""

_EVERY_SECONDS = 0.1


class Power(BaseModel):
    """Means, but for the temperature. A value is None where the hardware doesn't tell."""

    covers: str
    watts: float | None
    joules_per_frame: float | None
    gpu_mhz: float | None
    cpu_mhz: float | None
    highest_celsius: float | None
    throttled_by: list[str]


@contextmanager
def sampling(sensors: Sensors | None) -> Iterator[list[Sample]]:
    """Yield a list that fills with samples until the block ends."""
    samples: list[Sample] = []
    done = threading.Event()

    def watch() -> None:
        while sensors and not done.wait(_EVERY_SECONDS):
            samples.append(sensors.sample())

    with ThreadPoolExecutor(1) as thread:
        watching = thread.submit(watch)
        try:
            yield samples
        finally:
            done.set()
        watching.result()


def summarize(covers: str, samples: Sequence[Sample], frames_per_second: float) -> Power:
    settled = samples[len(samples) // 3 :]  # Clocks take a moment to rise, and meters to follow.
    watts = _mean(sample.watts for sample in settled)
    return Power(
        covers=covers,
        watts=watts,
        joules_per_frame=watts and watts / frames_per_second,
        gpu_mhz=_mean(sample.gpu_mhz for sample in settled),
        cpu_mhz=_mean(sample.cpu_mhz for sample in settled),
        highest_celsius=max((s.celsius for s in samples if s.celsius is not None), default=None),
        throttled_by=sorted({cause for sample in samples for cause in sample.throttled_by}),
    )


def _mean(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return statistics.fmean(known) if known else None
