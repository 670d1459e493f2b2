"""Records weakly labelled footage: a prompt names a press, and its name is the label."""

import itertools
import logging
import shutil
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from pvpp import Frame
from pvpp_bench.data import find_recordings
from pvpp_runtime.pipeline import crop_stream
from pvpp_runtime.sources.guided import Prompt, prompted
from pvpp_runtime.steps.decode import decode
from pvpp_runtime.steps.hands import HandModels
from pvpp_train.writer import RecordingWriter

_log = logging.getLogger(__name__)

_FINGERS = {
    "index": "your index finger",
    "thumb": "your thumb",
    "middle": "your middle finger",
    "ring": "your ring finger",
    "pinky": "your little finger",
    "index-and-thumb": "your index finger and thumb",
    "index-and-middle": "your index and middle fingers",
    "fingers": "all five fingers",
}
_MANNERS = {
    "press_low": "press lightly with {}, and slide about without lifting",
    "press_high": "press hard with {}, and slide about without lifting",
    "no-contact": "move {} about just above the surface, without touching",
    "slide": "slide {} along the surface as you normally would, without lifting",
}

ACTIONS = {
    f"{fingers}_{manner}": text.format(words)
    for fingers, words in _FINGERS.items()
    for manner, text in _MANNERS.items()
} | {"fingers-onebyone": "press with each finger in turn, one at a time"}
"""The paper's prompts, by the names that carry their labels."""

USUAL_ACTIONS = tuple(name for name in ACTIONS if "slide" not in name or name == "index_slide")
SECONDS, READY_SECONDS = 4, 2.8
"""With the usual actions, these come to just under three minutes."""

_SAVE_EVERY_FRAMES = 10


@dataclass(frozen=True)
class Script:
    actions: Sequence[str]
    seconds: float
    ready_seconds: float
    """The time to read a prompt and take up its pose, which isn't recorded."""


def record(
    frames: Iterable[Frame],
    script: Script,
    folder: Path,
    announce: Callable[[Prompt], object],
    models: HandModels,
) -> dict[str, int]:
    """Write a recording under `folder` for each action, and return the frames in each.

    One that shows no hand is of no use, so it is removed, and has 0 frames.
    If the frames end or fail, or the process is interrupted, what came before is kept.
    """
    action_of: dict[Prompt, str | None] = {}
    for action in script.actions:
        if script.ready_seconds:
            action_of[Prompt(f"Get ready to {ACTIONS[action]}", script.ready_seconds)] = None
        action_of[Prompt(f"Recording: {ACTIONS[action]}", script.seconds)] = action
    counts: dict[str, int] = {}
    for name, moments in itertools.groupby(
        prompted(frames, announce, action_of), key=lambda moment: action_of[moment.prompt]
    ):
        if name:
            writer = RecordingWriter(folder / name)
            try:
                for moment in moments:
                    writer.add(decode(moment.frame), moment.seconds)
                    if len(writer.timesteps) % _SAVE_EVERY_FRAMES == 1:
                        writer.save()
            finally:
                writer.save()
            counts[name] = len(writer.timesteps)
    for name in counts:  # Only now, since the camera can't wait.
        if not _shows_a_hand(models, folder / name):
            _log.warning("No hand was seen during %s, so it isn't kept.", name)
            shutil.rmtree(folder / name)
            counts[name] = 0
    return counts


def _shows_a_hand(models: HandModels, folder: Path) -> bool:
    """A few frames are usually enough to tell."""
    (recording,) = find_recordings(folder)
    passes = (crop_stream(models, recording.frames(every)) for every in (_SAVE_EVERY_FRAMES, 1))
    return any(frame.crops for frames in passes for frame in frames)
