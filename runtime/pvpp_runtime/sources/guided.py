"""Guided capture: prompts a person through the presses that footage should show."""

import itertools
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from pvpp import Frame
from pvpp.frame import FRAME_INTERVAL_NS, interval_ns

WHAT_TO_RECORD = (
    "Record about 30 seconds with the camera that you will use: a hand in full view that presses "
    "on your surface with each finger, lightly and hard, and lifts off in between."
)


@dataclass(frozen=True)
class Prompt:
    text: str
    seconds: float


PROMPTS = (
    Prompt("Hold your hand just above the surface, in full view", 3),
    *(
        Prompt(f"Press with {fingers}: lightly, then hard, then lift", 4)
        for fingers in (
            "your index finger",
            "your thumb",
            "your middle finger",
            "your ring finger and little finger",
            "all five fingers",
        )
    ),
    Prompt("Drag a fingertip around the whole surface", 4),
    Prompt("Tap and press with your other hand", 5),
)


@dataclass(frozen=True)
class Moment:
    prompt: Prompt
    seconds: float
    """Since the prompt's first frame."""
    frame: Frame


def prompted(
    frames: Iterable[Frame],
    announce: Callable[[Prompt], object],
    prompts: Iterable[Prompt] = PROMPTS,
) -> Iterator[Moment]:
    """Announce each prompt, and yield frames for as long as it lasts by the frames' own clock."""
    remaining = iter(frames)
    # A camera can take seconds to open, or fail to, and nobody should be acting meanwhile.
    remaining = itertools.chain(list(itertools.islice(remaining, 1)), remaining)
    for prompt in prompts:
        announce(prompt)
        elapsed_ns, last_ns = -FRAME_INTERVAL_NS, None
        for frame in remaining:
            elapsed_ns += interval_ns(last_ns, frame.capture_time_ns)
            last_ns = frame.capture_time_ns
            yield Moment(prompt, elapsed_ns / 1e9, frame)
            if elapsed_ns >= prompt.seconds * 1e9:
                break
        else:
            return
