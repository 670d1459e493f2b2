"""Notices that the camera has moved, and finds the surface again where the scene allows it.

Hands and objects move a part of the picture, and a bump moves all of it. So the camera counts as
still while a fair share of the picture's corners stay, however many others move.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.typing import NDArray

from pvpp.results import Points
from pvpp_runtime.steps.alerts.anchors import Anchors
from pvpp_runtime.steps.alerts.quality import halved
from pvpp_runtime.surface import Surface
from pvpp_runtime.surface.plane import UNIT_SQUARE, project
from pvpp_runtime.surface.view import THUMBNAIL_SIDE, View, hull, hull_area

MIN_SPREAD = 0.4
"""The share of the frame that moving corners must span. Fewer could be on one object."""

_STILL_SHARE = 0.25
_STALE_SHARE = 0.5  # With fewer of the anchors in place, the features are matched.
_MIN_STILL_FEATURES, _MIN_MOVED_FEATURES, _MIN_STORED_FEATURES = 8, 12, 40
_MIN_INLIER_SHARE = 0.35  # On a wood's grain, corners slide along it and few agree.
_SAME_PLACE_PIXELS = 1.5  # Of a thumbnail.
_MIN_SURFACE_COVER = 0.5

# A search takes a few milliseconds, so one that will probably say nothing new has to wait.
_PAUSE_WHILE_LOST_NS = 350_000_000
_PAUSE_WITHOUT_ANCHORS_NS = 750_000_000
_PAUSE_WITHOUT_CORNERS_NS = 5_000_000_000


@dataclass(frozen=True, eq=False)
class _Reference:
    view: View
    pixels: Points
    """Where its features should be now, in the calibration's pixels, without distortion."""


class ViewTracker:
    """Follows the view of one calibration through one stream."""

    def __init__(self, surface: Surface) -> None:
        self.calibration = surface
        self.is_lost = False
        """Whether the camera has moved, and it isn't known yet where the surface is now."""
        self.motion: NDArray[np.float64] | None = None
        """The homography from the calibration's pixels to today's, once the camera has moved."""
        self._size = np.array([surface.camera.width, surface.camera.height])
        self._lens = surface.lens.scaled() if surface.lens else None
        self._tolerance = _SAME_PLACE_PIXELS * self._size.max() / THUMBNAIL_SIDE
        # The calibration's view, and a recent one for when the desk has been rearranged since.
        self._references = [self._reference(surface.calibrated_view())]
        stored = self._references[0].pixels
        self._awaits_the_calibrated_view = self._span_the_frame(stored, _MIN_STORED_FEATURES)
        self._anchors: Anchors | None = None
        self._new_anchors: Anchors | None = None
        self._first_look: tuple[NDArray[np.uint8], Sequence[Points]] | None = None
        self._pause_ns = 0

    def update(self, grey: NDArray[np.uint8], hands: Sequence[Points], elapsed_ns: int) -> None:
        """Take a thumbnail that is light and sharp, and its hands' outlines in shares of it."""
        self._pause_ns -= elapsed_ns
        if not self.calibration.view and len(self._references) == 1:
            if not self._first_look:  # There is nothing to compare it with, and may never be.
                self._first_look = grey, hands
                return
            self._take(self._first_look[0], View.of(*self._first_look))
        if self._new_anchors:  # Those that don't stay for one check were noise, or on an arm.
            anchors, self._new_anchors = self._new_anchors, None
            anchors.keep(anchors.stayed(halved(grey)))
            self._anchors = anchors if hull_area(anchors.places) > MIN_SPREAD else None
        places = self._anchors.places if self._anchors else np.zeros((0, 2))
        stayed = places[self._anchors.stayed(halved(grey))] if self._anchors else places
        share = len(stayed) / max(len(places), 1)
        if share >= _STALE_SHARE:
            self.is_lost = False
        elif self._pause_ns <= 0 or (self._anchors and not self.is_lost):
            # Corners all over the frame don't vanish together while the camera is still.
            had_corners = bool(self._anchors) or self.is_lost or self._awaits_the_calibrated_view
            have_gone = share < _STILL_SHARE and hull_area(stayed) < MIN_SPREAD
            self._search(
                grey, View.of(grey, hands), self._pixels(stayed), had_corners and have_gone
            )
            self._awaits_the_calibrated_view = False

    def _search(
        self, grey: NDArray[np.uint8], view: View, still_anchors: Points, moved_if_unknown: bool
    ) -> None:
        """The calibration's view comes first, so that a slow drift adds up against it."""
        now, has_moved = self._reference(view), None
        for reference in self._references:
            ours, theirs, is_distinct = reference.view.matches(view)
            before, after = reference.pixels[ours], now.pixels[theirs]
            moved = np.hypot(*(after - before).T) > self._tolerance
            motion, inliers = self._fit(before[is_distinct], after[is_distinct])
            followers = before[is_distinct][inliers & moved[is_distinct]]
            if self._show_a_still_camera(before[~moved], still_anchors, followers):
                has_moved = bool(has_moved)
                break
            if not self._span_the_frame(followers, _MIN_MOVED_FEATURES):
                continue
            has_moved, is_sure = True, inliers.mean() >= _MIN_INLIER_SHARE
            if (
                motion is not None
                and is_sure
                and self._covers_the_surface(before[is_distinct][inliers])
            ):
                self._follow(motion)
                # In mid-stream the camera may still be swinging, until the next look agrees.
                self.is_lost = len(self._references) > 1
                self._take(grey, view)
                return
        self.is_lost = moved_if_unknown if has_moved is None else has_moved
        if self.is_lost:
            self._pause_ns = _PAUSE_WHILE_LOST_NS
        else:
            self._take(grey, view)

    def _show_a_still_camera(self, features: Points, anchors: Points, followers: Points) -> bool:
        """Judge by the features and anchors that are in place, against those that moved as one.

        A few can be a camera's own caption. But those all round what moved make it an object.
        """
        if len(features) >= max(_STILL_SHARE * len(followers), _MIN_STILL_FEATURES):
            return True
        if len(followers) < _MIN_MOVED_FEATURES:
            return False
        outline, in_place = hull(followers), np.concatenate([features, anchors])
        outside = [cv2.pointPolygonTest(outline, point, False) < 0 for point in in_place.tolist()]
        return self._span_the_frame(in_place[np.array(outside, bool)], _MIN_STILL_FEATURES)

    def _span_the_frame(self, pixels: Points, least: int) -> bool:
        return len(pixels) >= least and hull_area(pixels / self._size) > MIN_SPREAD

    def _fit(
        self, before: Points, after: Points
    ) -> tuple[NDArray[np.float64] | None, NDArray[np.bool_]]:
        if len(before) >= _MIN_MOVED_FEATURES:
            motion, inliers = cv2.findHomography(
                before, after, cv2.RANSAC, self._tolerance, maxIters=500
            )
            if motion is not None:
                return np.asarray(motion, np.float64), inliers.ravel().astype(bool)
        return None, np.zeros(len(before), bool)

    def _covers_the_surface(self, pixels: Points) -> bool:
        """Features elsewhere may be on a wall, which a bump shifts by another amount."""
        surface = self.calibration
        plane = replace(surface.plane(*self._size.tolist()), lens=None)
        corners = plane.to_pixels(UNIT_SQUARE * (surface.width_mm, surface.height_mm))
        outline = hull(corners if self.motion is None else project(self.motion, corners))
        in_frame, covered = (
            cv2.intersectConvexConvex(outline, hull(each))[0]
            for each in (UNIT_SQUARE * self._size, pixels)
        )
        return bool(covered > _MIN_SURFACE_COVER * in_frame)

    def _follow(self, motion: NDArray[np.float64]) -> None:
        self.motion = motion if self.motion is None else motion @ self.motion
        self._references = [replace(r, pixels=project(motion, r.pixels)) for r in self._references]

    def _take(self, grey: NDArray[np.uint8], view: View) -> None:
        """Make `view` the recent one. The first stands in for a calibration that has none."""
        first, recent = self._references[0], self._reference(view)
        self._references = [first if len(first.pixels) else recent, recent]
        self._anchors, self._new_anchors = None, Anchors(halved(grey), view.places)
        can_tell = any(
            self._span_the_frame(r.pixels, _MIN_MOVED_FEATURES) for r in self._references
        )
        usual_ns = _PAUSE_WITHOUT_ANCHORS_NS if can_tell else _PAUSE_WITHOUT_CORNERS_NS
        self._pause_ns = _PAUSE_WHILE_LOST_NS if self.is_lost else usual_ns

    def _reference(self, view: View) -> _Reference:
        return _Reference(view, self._pixels(view.places))

    def _pixels(self, places: Points) -> Points:
        return self._lens.straighten(places * self._size) if self._lens else places * self._size
