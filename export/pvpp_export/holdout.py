"""Divides footage into crops to calibrate on, and frames that calibration never sees."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from pvpp_bench.data.footage import Footage
from pvpp_bench.data.sampling import evenly, sample_frames
from pvpp_export.variety import elsewhere, relit
from pvpp_runtime.steps.crop import CroppedFrame
from pvpp_runtime.steps.hands import HandModels

_Item = TypeVar("_Item")

_MAX_SAMPLED_FRAMES = 800
_MAX_CALIBRATION_CROPS = 128
_MAX_HELD_BACK_FRAMES = 128
_MAX_VARIED_CROPS = 48

_FRAMES_PER_STRETCH = 100
_HELD_BACK_SHARE = 0.3
_GAP_SHARE = 0.05


@dataclass(frozen=True)
class Split:
    calibration: list[NDArray[np.uint8]]
    held_back: list[CroppedFrame]
    varied: Sequence[NDArray[np.uint8]] = ()
    """Made-up views that widen the calibration."""

    def widened(self) -> "Split":
        """Add varied views to calibrate on, and put each held-back frame in a light of its own."""
        rng = np.random.default_rng(0)
        chosen = evenly(self.calibration, min(len(self.calibration) // 2, _MAX_VARIED_CROPS))
        held_back = [
            replace(f, crops=tuple(replace(c, pixels=relit(c.pixels, rng)) for c in f.crops))
            for f in self.held_back
        ]
        return Split(self.calibration, held_back, [elsewhere(crop, rng) for crop in chosen])


def split_footage(models: HandModels, footage: Sequence[Footage]) -> Split:
    """Crop `footage` with the runtime's own code, and hold back stretches of each part of it."""
    calibration: list[CroppedFrame] = []
    held_back: list[CroppedFrame] = []
    for part in footage:
        share = max(_MAX_SAMPLED_FRAMES // len(footage), 4)
        shown, hidden = hold_back(sample_frames(models, part.takes(), share))
        calibration += shown
        held_back += hidden
    crops = evenly([c.pixels for frame in calibration for c in frame.crops], _MAX_CALIBRATION_CROPS)
    # People record with one hand, and their users press with both.
    mirrored = [crop[:, ::-1] if index % 2 else crop for index, crop in enumerate(crops)]
    return Split(mirrored, evenly(held_back, _MAX_HELD_BACK_FRAMES))


def hold_back(frames: Sequence[_Item]) -> tuple[list[_Item], list[_Item]]:
    """Return the frames to calibrate on, and those held back: the middle of each stretch.

    Neighbouring frames are near copies, so a gap on each side of the middle goes to neither.
    """
    stretches = max(round(len(frames) / _FRAMES_PER_STRETCH), 1)
    shown, hidden = [], []
    for index, frame in enumerate(frames):
        from_middle = abs(math.fmod((index + 0.5) * stretches / len(frames), 1) - 0.5)
        if from_middle < _HELD_BACK_SHARE / 2 and len(frames) > 1:
            hidden.append(frame)
        elif from_middle >= _HELD_BACK_SHARE / 2 + _GAP_SHARE or len(frames) == 1:
            shown.append(frame)
    return shown, hidden
