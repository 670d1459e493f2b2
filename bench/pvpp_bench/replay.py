"""Keeps a run of frames to time with, since a camera can't be read twice."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np
import simplejpeg

from pvpp import Frame
from pvpp.frame import Image
from pvpp_runtime.decoding import decode
from pvpp_runtime.sources import CameraSettings, Take

_Item = TypeVar("_Item")

_ENOUGH_FRAMES, _MAX_FRAMES = 30, 200
_MAX_BYTES = 2**28
_BLANK = Image(np.zeros((CameraSettings.height, CameraSettings.width, 3), np.uint8), "rgb")


class Replay:
    """A run of frames that all show a hand: the first long one, or else the longest.

    On a frame without one the network doesn't run, which would flatter every time.
    """

    def __init__(self, finder: Callable[[], Callable[[Frame], bool]]) -> None:
        """`finder` gives, for each take, a function that says if its next frame has a hand."""
        self._finder = finder
        self._images: list[Image] = []
        self._done = False

    def watch(self, takes: Iterable[Take]) -> Iterator[Take]:
        """Pass `takes` on, and keep what is wanted of them."""
        for take in takes:
            yield replace(take, frames=self._keeping(take.frames))

    def fill(self, takes: Iterable[Take]) -> None:
        """Read no more of `takes` than is wanted."""
        any(self._done for take in self.watch(takes) for _ in take.frames)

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

    def _keeping(self, frames: Iterable[Frame]) -> Iterator[Frame]:
        has_hand = self._finder()
        run: list[Image] = []
        for frame in frames:
            if not self._done:
                run = [*run, decode(frame)] if has_hand(frame) else []
                self._images = max(self._images, run, key=len)
                full = len(run) >= _MAX_FRAMES or sum(i.pixels.nbytes for i in run) >= _MAX_BYTES
                self._done = full or (not run and len(self._images) >= _ENOUGH_FRAMES)
            yield frame
        self._done |= len(self._images) >= _ENOUGH_FRAMES


def as_jpeg(frame: Frame) -> Frame:
    """Return `frame` as a webcam would send it."""
    image = decode(frame)
    return Frame.encoded(simplejpeg.encode_jpeg(image.pixels, 85, image.order, "422"))


def back_and_forth(frames: Sequence[_Item], count: int | None = None) -> Iterator[_Item]:
    """Play `frames` so that the hand never jumps, and the tracker never has to search for it."""
    return itertools.islice(itertools.cycle([*frames, *reversed(frames)]), count)
