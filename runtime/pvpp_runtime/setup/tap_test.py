"""The tap test: prompts a person, scores their touches, and finds a better tuning."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import numpy as np

from pvpp import Alert, Result, SourceError
from pvpp.results import Points
from pvpp_runtime.pipeline import Pipeline
from pvpp_runtime.setup.replay import NetworkRecord
from pvpp_runtime.setup.report import TapReport, Tuning
from pvpp_runtime.setup.scores import Down, DownLog, Score, score
from pvpp_runtime.setup.script import Step, make_script
from pvpp_runtime.surface import Surface
from pvpp_runtime.surface.file import MAX_OFFSET_MM

_SENSITIVITIES = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)
_MIN_TAPS_FOR_AN_OFFSET = 5
_MIN_GAIN_MM = 0.3
_MAX_GAP_SECONDS = 2
_MARGIN_SECONDS = 1  # Around the steps that are replayed, for late taps and the debounce.


class TapTest:
    """`targets_mm` is from `find_targets`. Give it each result, until it has no more steps."""

    def __init__(self, surface: Surface, targets_mm: Mapping[int, Points]) -> None:
        self.script = make_script(list(targets_mm))
        self._surface, self._targets_mm = surface, targets_mm
        self._log, self._alerts = DownLog(), dict[Alert, None]()
        self._start_ns: int | None = None
        self._seconds, self._saw_a_hand = 0.0, False
        self._record: NetworkRecord | None = None
        self._sensitivity = 0.0

    @contextmanager
    def observing(self, pipeline: Pipeline) -> Iterator[None]:
        """Without this, the report has no tuning."""
        self._sensitivity = pipeline.models.sensitivity_on(self._surface)
        self._record = pipeline.observer = NetworkRecord(pipeline.models.contact_from_map)
        try:
            yield
        finally:
            pipeline.observer = None

    def add(self, result: Result, age_ms: float) -> Step | None:
        """Take a result as it is delivered, `age_ms` after its capture, and return the step due."""
        if self._start_ns is None:
            self._start_ns = result.capture_time_ns
        before, self._seconds = self._seconds, self._seconds_at(result)
        if self._seconds - before > _MAX_GAP_SECONDS:
            raise SourceError("The camera gave no frames for a while. Take the test again.")
        self._log.add(result, self._seconds, age_ms)
        step = next((step for step in self.script if self._seconds < step.end), None)
        if step and step.kind != "ready":
            self._alerts |= dict.fromkeys(result.alerts)
            self._saw_a_hand |= bool(result.hands)
        return step

    def report(self) -> TapReport:
        """With a tuning, this can take half a minute."""
        if self._seconds < self.script[-1].end:
            raise SourceError(
                f"The frames ended after {self._seconds:.0f} s, and the test takes "
                f"{self.script[-1].end:.0f}."
            )
        can_tune = self._record and self._saw_a_hand and "camera_moved" not in self._alerts
        return TapReport(
            touch=self._score(self._log.downs).figures(),
            saw_a_hand=self._saw_a_hand,
            had_targets=bool(self._targets_mm),
            alerts=list(self._alerts),
            tuning=self._tune() if can_tune else None,
        )

    def _tune(self) -> Tuning:
        """Choose on half of the steps, and judge on the others."""
        sensitivity, chosen = self._choose_sensitivity()
        enough = len(chosen.errors_mm) >= _MIN_TAPS_FOR_AN_OFFSET
        shift_mm = -np.median(chosen.errors_mm, axis=0) if enough else np.zeros(2)
        before = self._score(self._log.downs, tunes=False)
        is_same = sensitivity == self._sensitivity
        downs = self._log.downs if is_same else self._downs_with(sensitivity, tunes=False)
        shifted = [down._replace(place_mm=down.place_mm + shift_mm) for down in downs]
        after = self._score(shifted, tunes=False)
        gain_mm = (before.figures().error_mm or 0) - (after.figures().error_mm or 0)
        offset_mm = np.add(self._surface.offset_mm or (0, 0), shift_mm)
        return Tuning(
            sensitivity=sensitivity,
            offset_mm=offset_mm.clip(-MAX_OFFSET_MM, MAX_OFFSET_MM).round(1).tolist(),
            before=before.figures(),
            after=after.figures().model_copy(update={"delay_ms": None}),
            is_better=after.mistakes < before.mistakes
            or (after.mistakes == before.mistakes and gain_mm > _MIN_GAIN_MM),
        )

    def _choose_sensitivity(self) -> tuple[float, Score]:
        """Of those that do equally well, the nearest to today's wins."""
        now, today = self._sensitivity, self._score(self._log.downs, tunes=True)
        lower = [each for each in _SENSITIVITIES if each < now] if today.false else []
        higher = [each for each in _SENSITIVITIES if each > now] if today.missed else []
        sensitivity, best = now, today
        for candidate in sorted(lower + higher, key=lambda each: abs(each - now)):
            if not best.mistakes:
                break
            tried = self._score(self._downs_with(candidate, tunes=True), tunes=True)
            if tried.mistakes < best.mistakes:
                sensitivity, best = candidate, tried
        return sensitivity, best

    def _downs_with(self, sensitivity: float, tunes: bool) -> list[Down]:
        assert self._record
        spans_ns = [
            range(*((self._start_ns or 0) + round(1e9 * seconds) for seconds in span))
            for step in self.script
            if step.kind != "ready" and step.tunes == tunes
            for span in [(step.start - _MARGIN_SECONDS, step.end + _MARGIN_SECONDS)]
        ]
        log = DownLog()
        for result in self._record.replay(sensitivity, spans_ns):
            log.add(result, self._seconds_at(result))
        return log.downs

    def _score(self, downs: list[Down], tunes: bool | None = None) -> Score:
        return score(downs, self.script, self._targets_mm, tunes)

    def _seconds_at(self, result: Result) -> float:
        return (result.capture_time_ns - (self._start_ns or 0)) / 1e9
