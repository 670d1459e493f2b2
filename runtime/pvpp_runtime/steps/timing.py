"""Times the steps of a frame."""

import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from pvpp import StageTimes


class Stopwatch:
    def __init__(self) -> None:
        self.times_ms: dict[str, float] = {}
        self._made_at = time.perf_counter()

    @contextmanager
    def __call__(self, stage: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self.times_ms[stage] = self.times_ms.get(stage, 0) + 1000 * (time.perf_counter() - start)

    def elapsed_ms(self) -> float:
        return 1000 * (time.perf_counter() - self._made_at)


def summed_times(stage_ms: Mapping[str, float], whole_ms: float) -> StageTimes:
    """What no stage took of `whole_ms` was spent waiting."""
    return StageTimes(
        wait_ms=whole_ms - sum(stage_ms.values()),
        hands_ms=sum(stage_ms[stage] for stage in ("decode", "hands", "crop", "alerts")),
        network_ms=stage_ms["network"] + stage_ms["peaks"],
        touches_ms=stage_ms["touches"],
    )
