"""Keeps a run of frames to time with, since a camera can't be read twice."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np
import simplejpeg

from pvpp import Estimator, Frame
from pvpp.frame import Image
from pvpp_runtime.decoding import decode
from pvpp_runtime.sources import CameraSettings, Take

_Item = TypeVar("_Item")

_MAX_FRAMES = 200
_MAX_BYTES = 2**28
_BLANK = Image(np.zeros((CameraSettings.height, CameraSettings.width, 3), np.uint8), "rgb")


class Replay:
    """The frames of one take, from the first in which `estimator` finds a hand."""

    def __init__(self, estimator: Estimator) -> None:
        self._estimator = estimator
        self._images: list[Image] = []

    def watch(self, takes: Iterable[Take]) -> Iterator[Take]:
        """Pass `takes` on, and keep what is wanted of them."""
        for take in takes:
            yield take if self._images else replace(take, frames=self._keeping(take.frames))

    def fill(self, takes: Iterable[Take]) -> None:
        """Read no more of `takes` than is wanted."""
        for take in self.watch(takes):
            if any(self._is_full for _ in take.frames) or self._images:
                return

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

    @property
    def _is_full(self) -> bool:
        kept = self._images
        return len(kept) >= _MAX_FRAMES or sum(i.pixels.nbytes for i in kept) >= _MAX_BYTES

    def _keeping(self, frames: Iterable[Frame]) -> Iterator[Frame]:
        for frame in frames:
            if not self._is_full and (self._images or self._estimator.estimate(frame).hands):
                self._images.append(decode(frame))
            yield frame


def as_jpeg(frame: Frame) -> Frame:
    """Return `frame` as a webcam would send it."""
    image = decode(frame)
    return Frame.encoded(simplejpeg.encode_jpeg(image.pixels, 85, image.order, "422"))


def back_and_forth(frames: Sequence[_Item], count: int | None = None) -> Iterator[_Item]:
    """Play `frames` so that the hand never jumps, and the tracker never has to search for it."""
    return itertools.islice(itertools.cycle([*frames, *reversed(frames)]), count)
