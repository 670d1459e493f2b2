"""Searches a whole frame for palms."""

import math
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from pvpp.frame import Image
from pvpp.results import Points
from pvpp_runtime.backends import Runner
from pvpp_runtime.bundle.signatures import PALM_SIZE
from pvpp_runtime.steps.hands.region import Region, pointing_angle

_MIN_CONFIDENCE = 0.2  # The authors of PressureVision++ lower it from MediaPipe's 0.5.
_MIN_LOGIT = math.log(_MIN_CONFIDENCE / (1 - _MIN_CONFIDENCE))
_SAME_PALM_IOU = 0.3
_MAX_PALMS = 4
_WRIST, _MIDDLE_KNUCKLE = 2, 4  # Rows of a detection, after its centre and its size.
_HAND_OVER_PALM = 2.6


@dataclass(frozen=True, eq=False)
class Palm:
    centre: Points
    hand_region: Region


def _anchors() -> NDArray[np.float32]:
    """Return the centre that each of the model's 2,016 guesses is relative to."""
    grids = []
    for stride, guesses_per_cell in ((8, 2), (16, 6)):
        steps = np.arange(stride / 2, PALM_SIZE, stride, dtype=np.float32)
        cells = np.stack(np.meshgrid(steps, steps), axis=-1).reshape(-1, 2)
        grids.append(cells.repeat(guesses_per_cell, axis=0))
    return np.concatenate(grids)


_ANCHORS = _anchors()


def find_palms(model: Runner, image: Image) -> list[Palm]:
    """Return the palms in `image`, the most certain first."""
    whole = Region(image.width / 2, image.height / 2, max(image.width, image.height))
    outputs = model.run(whole.view(image, PALM_SIZE, cv2.BORDER_CONSTANT)[None])
    logits = outputs["score_logits"].ravel()
    likely = np.flatnonzero(logits > _MIN_LOGIT)
    guesses = outputs["offsets"][0, likely].reshape(-1, 9, 2) + _ANCHORS[likely, None]
    guesses[:, 1] -= _ANCHORS[likely]
    palms = []
    for detection in _merge(guesses, 1 / (1 + np.exp(-logits[likely]))):
        points = whole.to_frame(detection, PALM_SIZE)
        side = float(detection[1].max()) * whole.side / PALM_SIZE
        angle = pointing_angle(points[_WRIST], points[_MIDDLE_KNUCKLE])
        palm = Region(points[0, 0], points[0, 1], side, angle)
        palms.append(Palm(points[0], palm.around(_HAND_OVER_PALM, forward=0.5)))
    return palms


def _merge(guesses: Points, confidences: Points) -> list[Points]:
    """Average the guesses that overlap, each weighted by its confidence."""
    centres, sizes = guesses[:, 0], guesses[:, 1]
    low, high, areas = centres - sizes / 2, centres + sizes / 2, sizes.prod(axis=1)
    remaining = (sizes > 0).all(axis=1)
    merged: list[Points] = []
    while remaining.any() and len(merged) < _MAX_PALMS:
        best = np.argmax(confidences * remaining)
        overlap = np.minimum(high, high[best]) - np.maximum(low, low[best])
        shared = overlap.clip(min=0).prod(axis=1)
        same = remaining & (shared > _SAME_PALM_IOU * (areas + areas[best] - shared))
        merged.append(np.average(guesses[same], axis=0, weights=confidences[same]))
        remaining &= ~same
    return merged
