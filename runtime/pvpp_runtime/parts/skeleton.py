"""MediaPipe's 21 landmarks of a hand."""

import numpy as np

from pvpp.results import Points

WRIST = 0
KNUCKLES = [5, 9, 13, 17]
FINGERTIPS = [4, 8, 12, 16, 20]
REACH_PALMS = 0.5
"""How far contact can be from a fingertip's landmark, and still be that finger's."""


def palm_size(landmarks: Points) -> float:
    """Return about the distance from wrist to knuckles, even if the hand points at the camera."""
    knuckles = landmarks[KNUCKLES]
    length = np.linalg.norm(knuckles - landmarks[WRIST], axis=1).max()
    return float(max(length, 1.5 * np.linalg.norm(knuckles[0] - knuckles[-1])))


def distances_between(points: Points, tips: Points) -> Points:
    distances: Points = np.hypot(points[:, :1] - tips[:, 0], points[:, 1:] - tips[:, 1])
    return distances
