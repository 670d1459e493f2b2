"""What the tap test asks a person to do, and when."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

ROUNDS = 4
TAPS_PER_ROUND = 8
TAP_SECONDS, HOVER_SECONDS, READY_SECONDS = 2.0, 7.0, 5.0

_HOVERS = ("your index finger", "your open hand")


@dataclass(frozen=True)
class Step:
    kind: Literal["ready", "tap", "hover"]
    text: str
    start: float
    end: float
    """In seconds from the test's first frame."""
    tunes: bool = False
    """Whether it helps to choose the tuning. The other steps judge that."""
    target: int | None = None


def make_script(targets: Sequence[int]) -> list[Step]:
    """With no `targets`, the taps may land anywhere. Every other round tunes."""
    steps: list[Step] = []

    def add(
        kind: Literal["ready", "tap", "hover"],
        text: str,
        seconds: float,
        tunes: bool = False,
        target: int | None = None,
    ) -> None:
        start = steps[-1].end if steps else 0
        steps.append(Step(kind, text, start, start + seconds, tunes, target))

    add("ready", "Get ready to tap once for each prompt, as you would on a phone", READY_SECONDS)
    total = ROUNDS * TAPS_PER_ROUND
    for number in range(total):
        target = targets[number % len(targets)] if targets else None
        text = f"Tap target {target}" if target else f"Tap anywhere: {number + 1} of {total}"
        add("tap", text, TAP_SECONDS, number // TAPS_PER_ROUND % 2 == 0, target)
    add("ready", "Get ready to hover, without touching", READY_SECONDS / 2)
    for number in range(ROUNDS):
        text = f"Move {_HOVERS[number // 2]} about, a finger's width above the surface"
        add("hover", text, HOVER_SECONDS, number % 2 == 0)
    return steps
