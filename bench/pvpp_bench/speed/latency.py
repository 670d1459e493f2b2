"""Times pieces of work side by side, and says no more of the times than their number allows."""

import math
import queue
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from typing import Annotated, Any, TypeVar

import numpy as np
from pydantic import BaseModel, Field

from pvpp import Estimator, Frame, Result

_Item = TypeVar("_Item")

WARM_UP = 5

_PERCENTS = (50, 90, 99)
_CONFIDENCE = 0.95


class Percentiles(BaseModel):
    """In milliseconds. A percentile is None unless a sample can lie beyond it."""

    p50: float
    p90: float | None
    p99: float | None
    mean: float
    samples: int
    intervals: dict[str, tuple[float, float]]
    """The 95% confidence interval of each percentile that has the samples for one."""
    times_ms: Annotated[list[float], Field(exclude=True, repr=False)] = []


def percentiles(times_ms: Sequence[float]) -> Percentiles:
    ordered = sorted(times_ms)
    p50, p90, p99 = np.percentile(ordered, _PERCENTS).tolist()
    ranks = {f"p{percent}": _bounding_ranks(len(ordered), percent / 100) for percent in _PERCENTS}
    return Percentiles(
        p50=p50,
        p90=p90 if has_percentile(len(ordered), 90) else None,
        p99=p99 if has_percentile(len(ordered), 99) else None,
        mean=float(np.mean(ordered)),
        samples=len(ordered),
        intervals={name: (ordered[r[0]], ordered[r[1]]) for name, r in ranks.items() if r},
        times_ms=ordered,
    )


def has_percentile(samples: int, percent: int) -> bool:
    return samples * (100 - percent) >= 100


def _bounding_ranks(count: int, share: float) -> tuple[int, int] | None:
    """Return the places of the sorted samples that enclose a quantile, whatever the distribution.

    The number of samples under the true quantile is binomial.
    """
    under = np.arange(count + 1)
    log_ways = np.cumsum(np.log(np.r_[1, (count + 1 - under[1:]) / under[1:]]))
    chances = np.exp(log_ways + under * math.log(share) + (count - under) * math.log1p(-share))
    tail = (1 - _CONFIDENCE) / 2
    least, most = np.searchsorted(np.cumsum(chances), [tail, 1 - tail]).tolist()
    return (least - 1, most) if least > 0 and most < count else None


def times_in_turn(
    work: Mapping[str, Callable[[_Item], object]], items: Iterable[_Item], warm_up: int = WARM_UP
) -> dict[str, list[float]]:
    """Give each item to each piece of work in turn, so that a busy moment slows them alike.

    Returns milliseconds. The first `warm_up` items aren't counted.
    """
    times_ms: dict[str, list[float]] = {name: [] for name in work}
    for item in items:
        for name, function in work.items():
            start = time.perf_counter()
            function(item)
            times_ms[name].append(1000 * (time.perf_counter() - start))
    return {name: times[warm_up:] for name, times in times_ms.items()}


def time_in_turn(
    work: Mapping[str, Callable[[_Item], object]], items: Iterable[_Item]
) -> dict[str, Percentiles]:
    return {name: percentiles(times) for name, times in times_in_turn(work, items).items()}


@contextmanager
def frame_by_frame(estimator: Estimator, **options: Any) -> Iterator[Callable[[Frame], Result]]:
    """Open a stream, and yield a function that sends it one frame and waits for the result."""
    frames: queue.SimpleQueue[Frame | None] = queue.SimpleQueue()

    def step(frame: Frame) -> Result:
        frames.put(frame)
        return next(results)

    with closing(estimator.stream(iter(frames.get, None), **options)) as results:
        try:
            yield step
        finally:
            frames.put(None)
