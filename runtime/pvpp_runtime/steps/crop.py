"""Cuts each hand out of a frame, exactly as the authors did for training."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from pvpp import Box
from pvpp.frame import Image
from pvpp.paper import CROP_MARGIN, CROP_SIZE
from pvpp_runtime.steps.decode import as_rgb
from pvpp_runtime.steps.hands import TrackedHand


@dataclass(frozen=True, eq=False)
class HandCrop:
    """A hand as the network sees it, and the other hands' landmarks in its frame."""

    hand: TrackedHand
    box: Box
    pixels: NDArray[np.uint8]
    other_hands: tuple[NDArray[np.float32], ...]


@dataclass(frozen=True, eq=False)
class CroppedFrame:
    number: int
    capture_time_ns: int
    width: int
    height: int
    crops: tuple[HandCrop, ...]


def crop_hands(image: Image, hands: Sequence[TrackedHand]) -> tuple[HandCrop, ...]:
    crops = []
    for hand in hands:
        box = crop_box(hand.landmarks, image.width, image.height)
        others = tuple(other.landmarks for other in hands if other is not hand)
        crops.append(HandCrop(hand, box, crop(image, box), others))
    return tuple(crops)


def crop_box(landmarks: NDArray[np.floating[Any]], width: int, height: int) -> Box:
    """Return the square around a hand's landmarks, clipped to a frame of `width` × `height`."""
    low, high = landmarks.min(axis=0), landmarks.max(axis=0)
    centre, half_side = (low + high) / 2, CROP_MARGIN * (high - low).max() / 2
    x0, y0 = np.clip(centre - half_side, 0, (width - 1, height - 1)).round().astype(int).tolist()
    far = np.clip(centre + half_side, (x0 + 1, y0 + 1), (width, height))
    return Box(x0, y0, *far.round().astype(int).tolist())


def crop(image: Image, box: Box) -> NDArray[np.uint8]:
    """Return `box` as 448×448 RGB. A clipped box is stretched: the weights expect no padding."""
    window = image.pixels[box.y0 : box.y1, box.x0 : box.x1]
    return as_rgb(cv2.resize(window, (CROP_SIZE, CROP_SIZE)), image)
