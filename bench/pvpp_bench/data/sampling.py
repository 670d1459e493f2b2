"""Draws frames with hands evenly from footage of any length, in bounded memory."""

from collections.abc import Iterable, Sequence
from typing import TypeVar

import numpy as np

from pvpp_runtime.pipeline import crop_stream
from pvpp_runtime.sources import Take
from pvpp_runtime.steps.crop import CroppedFrame
from pvpp_runtime.steps.hands import HandModels

_Item = TypeVar("_Item")


def sample_frames(models: HandModels, takes: Iterable[Take], most: int) -> list[CroppedFrame]:
    """Track hands through every frame, and return up to `most` of those with one, in order."""
    frames = (frame for take in takes for frame in crop_stream(models, take.frames) if frame.crops)
    return thin(frames, most)


def thin(items: Iterable[_Item], most: int) -> list[_Item]:
    """Keep every nth item, where n is the least power of two that leaves at most `most`."""
    kept: list[_Item] = []
    stride = 1
    for index, item in enumerate(items):
        if index % stride == 0:
            kept.append(item)
            if len(kept) > most:
                kept, stride = kept[::2], stride * 2
    return kept


def evenly(items: Sequence[_Item], most: int) -> list[_Item]:
    """Return `most` items at even steps, or all if there are no more."""
    places = np.linspace(0, len(items) - 1, min(most, len(items)))
    return [items[round(place)] for place in places]
