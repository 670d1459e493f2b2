"""Keeps a run of frames to time with, since a camera can't be read twice."""

import itertools
from collections.abc import Iterator, Sequence
from typing import TypeVar

import numpy as np

from pvpp import Frame
from pvpp.frame import Image
from pvpp_bench.data.footage import as_jpeg
from pvpp_runtime.sources import CameraSettings
from pvpp_runtime.steps.decode import decode

_Item = TypeVar("_Item")

_ENOUGH_FRAMES, _MAX_FRAMES = 30, 200
_MAX_BYTES = 2**28
_BLANK = Image(np.zeros((CameraSettings.height, CameraSettings.width, 3), np.uint8), "rgb")


class Replay:
    """A run of frames that all show a hand: the first long one, or else the longest.

    On a frame without one the network doesn't run, which would flatter every time.
    """

    def __init__(self) -> None:
        self._images: list[Image] = []
        self._run: list[Image] = []
        self.is_complete = False

    def add(self, frame: Frame, has_hand: bool, starts_take: bool) -> None:
        if starts_take or not has_hand:
            self.is_complete |= len(self._images) >= _ENOUGH_FRAMES
            self._run = []
        if has_hand and not self.is_complete:
            self._run = run = [*self._run, decode(frame)]
            self._images = max(self._images, run, key=len)
            size = sum(image.pixels.nbytes for image in run)
            self.is_complete = len(run) >= _MAX_FRAMES or size >= _MAX_BYTES

    @property
    def saw_a_hand(self) -> bool:
        return bool(self._images)

    @property
    def size(self) -> tuple[int, int]:
        image = (self._images or [_BLANK])[0]
        return image.width, image.height

    def raw(self) -> list[Frame]:
        return [Frame(image) for image in self._images or [_BLANK]]

    def jpeg(self) -> list[Frame]:
        return [as_jpeg(frame) for frame in self.raw()]


def back_and_forth(frames: Sequence[_Item], count: int | None = None) -> Iterator[_Item]:
    """Play `frames` so that the hand never jumps, and the tracker never has to search for it."""
    return itertools.islice(itertools.cycle([*frames, *reversed(frames)]), count)
