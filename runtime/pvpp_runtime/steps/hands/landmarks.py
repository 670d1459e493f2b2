"""Locates the 21 landmarks of a hand in a region, and says where to look in the next frame."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from pvpp.frame import Image
from pvpp.results import Points
from pvpp_runtime.backends import Runner
from pvpp_runtime.bundle.signatures import LANDMARKS_SIZE
from pvpp_runtime.parts.skeleton import KNUCKLES, WRIST
from pvpp_runtime.steps.hands.region import Region, pointing_angle, rotation

_DEPTH_SCALE = 0.4  # Of the model's z against its x and y: MediaPipe's normalize_z.
_MIN_PRESENCE = 0.5
# The palm and the fingers' first segments: they keep their place while the fingers move.
_STEADY = [0, 1, 2, 3, 5, 6, 9, 10, 13, 14, 17, 18]


@dataclass(frozen=True, eq=False)
class Sighting:
    landmarks: NDArray[np.float32]
    presence: float
    right_probability: float
    depths: NDArray[np.float32]


def locate(model: Runner, image: Image, regions: Sequence[Region]) -> list[Sighting | None]:
    """Return the hand in each region, or None where there is none."""
    if not regions:
        return []
    outputs = model.run(
        np.stack([r.view(image, LANDMARKS_SIZE, cv2.BORDER_REPLICATE) for r in regions])
    )
    points = outputs["landmarks"].reshape(-1, 21, 3)
    presence, right = outputs["presence"].ravel().tolist(), outputs["right"].ravel().tolist()
    return [
        Sighting(
            region.to_frame(points[i, :, :2], LANDMARKS_SIZE).astype(np.float32),
            presence[i],
            right[i],
            (points[i, :, 2] * region.side / (_DEPTH_SCALE * LANDMARKS_SIZE)).astype(np.float32),
        )
        if presence[i] > _MIN_PRESENCE
        else None
        for i, region in enumerate(regions)
    ]


def region_of(landmarks: Points) -> Region:
    """Return the region in which the landmark model expects a hand with these landmarks."""
    index, middle, ring, _ = landmarks[KNUCKLES]
    angle = pointing_angle(landmarks[WRIST], (index + ring) / 4 + middle / 2)
    upright = landmarks[_STEADY] @ rotation(angle)
    low, high = upright.min(axis=0), upright.max(axis=0)
    width, height = high - low
    x, y = rotation(angle) @ ((low + high) / 2 - (0, 0.1 * height))
    return Region(x, y, 2 * max(width, height), angle)
