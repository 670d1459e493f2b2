"""Scores a stream's downs against the tap test's prompts, which are its labels."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from pydantic import BaseModel

from pvpp import Result
from pvpp.results import Points
from pvpp_runtime.setup.script import Step

MAX_ERROR_MM = 25
"""A down that is further from its target is no tap on it. Targets are 55 mm apart."""

_LATE_SECONDS = 0.5  # With a target to tell it by, a tap may run into the next prompt.


class Down(NamedTuple):
    seconds: float
    place_mm: Points
    delay_ms: float


class DownLog:
    def __init__(self) -> None:
        self.downs: list[Down] = []
        self._pressing_since: dict[tuple[int, str | None], float] = {}

    def add(self, result: Result, seconds: float, age_ms: float = 0) -> None:
        """`seconds` is the frame's time in the test, and `age_ms` how long ago it was captured."""
        before = self._pressing_since
        self._pressing_since = {
            (hand.id, peak.finger): before.get((hand.id, peak.finger), seconds)
            for hand in result.hands
            for peak in hand.peaks
        }
        for touch in result.touches:
            if touch.phase == "down":
                debounce_ms = 1000 * (seconds - before.get((touch.hand_id, touch.finger), seconds))
                place_mm = np.array([touch.x_mm, touch.y_mm], float)
                self.downs.append(Down(seconds, place_mm, debounce_ms + age_ms))


class TouchFigures(BaseModel):
    taps: int
    missed: float
    """The share of the prompted taps that gave no down."""
    false_per_minute: float
    error_mm: float | None
    """The mean distance from a down to its target, which includes the person's own aim."""
    delay_ms: float | None
    """The median, from the capture of the first frame with a peak to the down's delivery."""


@dataclass(frozen=True, eq=False)
class Score:
    steps: Sequence[Step]
    hits: list[Down]
    errors_mm: Points
    """From its target to each hit, if there are targets."""
    false: int

    @property
    def taps(self) -> int:
        return sum(step.kind == "tap" for step in self.steps)

    @property
    def missed(self) -> int:
        return self.taps - len(self.hits)

    @property
    def mistakes(self) -> int:
        return self.missed + self.false

    def figures(self) -> TouchFigures:
        minutes = sum(step.end - step.start for step in self.steps) / 60
        return TouchFigures(
            taps=self.taps,
            missed=self.missed / self.taps,
            false_per_minute=self.false / minutes,
            error_mm=np.hypot(*self.errors_mm.T).mean() if len(self.errors_mm) else None,
            delay_ms=float(np.median([hit.delay_ms for hit in self.hits])) if self.hits else None,
        )


def score(
    downs: Sequence[Down],
    script: Sequence[Step],
    targets_mm: Mapping[int, Points],
    tunes: bool | None = None,
) -> Score:
    """Count all the steps, or only those whose `tunes` is as given."""
    counted = [step for step in script if step.kind != "ready" and tunes in (None, step.tunes)]
    spare, hits, errors_mm = dict(enumerate(downs)), [], []
    for step in (step for step in script if step.kind == "tap"):
        target = targets_mm[step.target] if step.target else None
        end = step.end + (0 if target is None else _LATE_SECONDS)
        misses_mm = {
            key: 0 if target is None else float(np.hypot(*(down.place_mm - target)))
            for key, down in spare.items()
            if step.start <= down.seconds < end
        }
        if min(misses_mm.values(), default=np.inf) <= MAX_ERROR_MM:
            hit = spare.pop(min(misses_mm, key=misses_mm.__getitem__))
            if step in counted:
                hits.append(hit)
                errors_mm += [] if target is None else [hit.place_mm - target]
    false = sum(
        step.start <= down.seconds < step.end for down in spare.values() for step in counted
    )
    return Score(counted, hits, np.reshape(errors_mm, (-1, 2)), false)
