"""Corner features of what a camera sees, by which a later picture shows whether it has moved."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from pvpp.frame import Image
from pvpp.results import Points

GRID = 7
"""Each of its cells gets an equal share of the features, so that no single object holds most."""
MAX_FEATURES = 400
FEATURE = np.dtype([("place", "<u2", 2), ("descriptor", "u1", 32)])
"""How a surface file stores one: its place in 65,535ths of the frame, and its ORB descriptor."""

THUMBNAIL_SIDE = 640

_MIN_CORNER_QUALITY = 1e-5  # By Shi and Tomasi's measure, which a sensor's noise reaches too.
_MIN_CONTRAST = 0.8  # In levels, at a scale that noise hardly has.
_FEATURE_SPACING = 12
_ALIKE_BITS = 60
_RATIO = 0.8  # Lowe's test, which drops the matches that a repeating pattern makes ambiguous.


def to_grey(image: Image) -> NDArray[np.uint8]:
    code = cv2.COLOR_RGB2GRAY if image.order == "rgb" else cv2.COLOR_BGR2GRAY
    return np.asarray(cv2.cvtColor(image.pixels, code), np.uint8)


def thumbnail(image: Image) -> NDArray[np.uint8]:
    """Return `image` in grey, with a longer side of THUMBNAIL_SIDE. It is sampled, to be quick."""
    scale = THUMBNAIL_SIDE / max(image.width, image.height)
    size = [max(4 * round(side * scale / 4), 16) for side in (image.width, image.height)]
    return to_grey(Image(np.asarray(cv2.resize(image.pixels, size), np.uint8), image.order))


class Matches(NamedTuple):
    """Pairs of rows, in two views, that look alike."""

    ours: NDArray[np.intp]
    theirs: NDArray[np.intp]
    is_distinct: NDArray[np.bool_]


@dataclass(frozen=True, eq=False)
class View:
    places: Points
    """As shares of the frame's width and height, the strongest corner first."""
    descriptors: NDArray[np.uint8]

    @classmethod
    def of(cls, grey: NDArray[np.uint8], left_out: Sequence[Points] = ()) -> View:
        """Describe a thumbnail, but for the convex outlines `left_out`, in shares of the frame."""
        size, mask = np.array(grey.shape[::-1]), _has_contrast(grey)
        for outline in left_out:
            cv2.fillConvexPoly(mask, (outline.clip(-9, 9) * size).astype(np.int32), (0,))
        smooth = cv2.GaussianBlur(grey, (5, 5), 1)
        found, qualities = cv2.goodFeaturesToTrackWithQuality(
            smooth, 0, _MIN_CORNER_QUALITY, _FEATURE_SPACING, mask, blockSize=5
        )
        corners = (
            np.zeros((0, 2)) if found is None else found[qualities.ravel() > _MIN_CORNER_QUALITY, 0]
        )
        corners = corners[rank_in_cell(corners / size) < MAX_FEATURES // GRID**2]
        # A bump hardly turns the picture, and upright descriptors tell more corners apart.
        keypoints = [cv2.KeyPoint(x, y, 31, 0) for x, y in corners.tolist()]
        kept, descriptors = cv2.ORB.create(nlevels=1, edgeThreshold=8).compute(grey, keypoints)
        places = (np.reshape([each.pt for each in kept], (-1, 2)) + 0.5) / size
        return cls(places, np.asarray(descriptors if kept else (), np.uint8).reshape(-1, 32))

    @classmethod
    def from_bytes(cls, data: bytes) -> View:
        features = np.frombuffer(data, FEATURE)
        return cls(features["place"] / 65535, np.ascontiguousarray(features["descriptor"]))

    def to_bytes(self) -> bytes:
        features = np.zeros(len(self.places), FEATURE)
        features["place"], features["descriptor"] = (65535 * self.places).round(), self.descriptors
        return features.tobytes()

    def matches(self, other: View) -> Matches:
        """Return the two likest of `other`'s features for each of ours, if they are alike."""
        enough = len(self.places) and len(other.places) > 1
        matcher = cv2.BFMatcher(cv2.NORM_HAMMING)
        nearest = matcher.knnMatch(self.descriptors, other.descriptors, 2) if enough else ()
        rows = [
            (each.queryIdx, each.trainIdx, each.distance < _RATIO * pair[1].distance)
            for pair in nearest
            for each in pair
            if each.distance < _ALIKE_BITS
        ]
        ours, theirs, is_distinct = np.array(rows, np.intp).reshape(-1, 3).T
        return Matches(ours, theirs, is_distinct.astype(bool))


def rank_in_cell(places: Points) -> NDArray[np.intp]:
    """Count, for each of `places`, the earlier ones in its cell of the grid."""
    cells = (places * GRID).astype(int) @ (1, GRID)
    return np.asarray(
        (cells[:, None] == np.arange(GRID**2)).cumsum(axis=0)[np.arange(len(cells)), cells] - 1
    )


def _has_contrast(grey: NDArray[np.uint8]) -> NDArray[np.uint8]:
    coarse = cv2.pyrDown(cv2.pyrDown(grey.astype(np.float32)))
    contrast = cv2.blur(cv2.absdiff(coarse, cv2.blur(coarse, (5, 5))), (5, 5))
    return np.asarray(cv2.resize(contrast, grey.shape[::-1]) > _MIN_CONTRAST, np.uint8)


def hull(points: Points) -> Any:
    return cv2.convexHull(points.astype(np.float32))


def hull_area(points: Points) -> float:
    return cv2.contourArea(hull(points)) if len(points) > 2 else 0
