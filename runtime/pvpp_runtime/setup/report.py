"""What a tap test found, in the same words for the viewer and the terminal."""

from collections.abc import Iterator

from pydantic import BaseModel, computed_field

from pvpp import REMEDIES, Alert
from pvpp_runtime.setup.scores import TouchFigures
from pvpp_runtime.surface import Surface

MAX_MISSED, MAX_FALSE_PER_MINUTE = 0.1, 2

Rows = list[list[str]]
"""A table, whose first row is its header."""


class Tuning(BaseModel):
    sensitivity: float
    offset_mm: tuple[float, float]
    before: TouchFigures
    after: TouchFigures
    """Both are of the steps that played no part in choosing it."""
    is_better: bool

    def applied_to(self, surface: Surface) -> Surface:
        return surface.model_copy(
            update={"sensitivity": self.sensitivity, "offset_mm": self.offset_mm}
        )

    def rows(self) -> Rows:
        before, after = _cells(self.before), _cells(self.after)
        header = [f"On the {self.before.taps} taps that didn't choose it", "Now", "Tuned"]
        return [header, *([name, before[name], after[name]] for name in list(before)[:-1])]

    def advice(self) -> str:
        if not self.is_better:
            return "No other tuning did better, so leave it as it is."
        offset = "an offset of {:g}, {:g} mm".format(*self.offset_mm)
        return f"A sensitivity of {self.sensitivity:g} with {offset} does better."


class TapReport(BaseModel):
    """As JSON, this is the file that `pvpp-bench --touch --json` writes."""

    touch: TouchFigures
    saw_a_hand: bool
    had_targets: bool
    alerts: list[Alert]
    """Those that came during the test."""
    tuning: Tuning | None
    weights_notice: str = ""

    @computed_field  # type: ignore[prop-decorator]
    @property
    def passed(self) -> bool:
        touch = self.touch
        return touch.missed <= MAX_MISSED and touch.false_per_minute <= MAX_FALSE_PER_MINUTE

    def rows(self) -> Rows:
        return [[f"All {self.touch.taps} taps", "Measured"], *map(list, _cells(self.touch).items())]

    def remarks(self) -> Iterator[str]:
        limits = (
            f"{MAX_MISSED:.0%} of taps missed and {MAX_FALSE_PER_MINUTE} false touches a minute"
        )
        if self.passed:
            yield f"This desk works: it is within {limits}."
        elif not self.saw_a_hand:
            yield "No hand was seen. Keep the whole hand and its wrist in view, and add light."
        else:
            yield (
                f"This desk isn't within {limits}. Check the camera's place and the light. If "
                "tuning isn't enough, `pvpp-train adapt` teaches the network this desk."
            )
        yield from (f"During the test: {REMEDIES.get(alert, alert)}" for alert in self.alerts)
        if not self.had_targets:
            yield "The sheet of targets wasn't in view, so the error in mm isn't measured."


def _cells(figures: TouchFigures) -> dict[str, str]:
    def shown(value: float | None, form: str) -> str:
        return "-" if value is None else form.format(value)

    return {
        "Missed taps": f"{figures.missed:.0%}",
        "False touches a minute": f"{figures.false_per_minute:.1f}",
        "Error": shown(figures.error_mm, "{:.1f} mm"),
        "Delay": shown(figures.delay_ms, "{:.0f} ms"),
    }
