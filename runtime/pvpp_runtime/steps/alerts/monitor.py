"""Raises and clears one stream's alerts."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pvpp import REMEDIES, Alert
from pvpp.frame import Image, interval_ns
from pvpp_runtime.parts.skeleton import palm_size
from pvpp_runtime.steps.alerts.quality import Quality, halved, measure_quality
from pvpp_runtime.steps.alerts.registration import ViewTracker
from pvpp_runtime.steps.crop import CroppedFrame, HandCrop
from pvpp_runtime.surface import Surface
from pvpp_runtime.surface.plane import UNIT_SQUARE
from pvpp_runtime.surface.view import thumbnail

MIN_PALM_PIXELS = 40
"""From wrist to knuckles. On simulated hands, false peaks multiply under this."""

_CHECK_EVERY_NS = 195_000_000
_PATIENCE_NS = 380_000_000  # A cause must last, or be gone, for this long.


class Sample(NamedTuple):
    grey: NDArray[np.uint8]
    elapsed_ns: int
    """Since the sample before."""


class AlertMonitor:
    """It looks at five frames a second, by their capture times."""

    def __init__(self) -> None:
        self._last_frame_ns: int | None = None
        self._next_check_in_ns, self._has_checked = 0, False
        self._raised: set[Alert] = set()
        self._changing_for_ns: dict[Alert, int] = {}
        self._last_clear: Quality | None = None
        self._tracker: ViewTracker | None = None
        self._given: Surface | None = None
        self.surface: Surface | None = None
        """The last one given, as the camera sees it now."""

    @property
    def alerts(self) -> tuple[Alert, ...]:
        lost = {"camera_moved"} if self._tracker and self._tracker.is_lost else set()
        return tuple(alert for alert in REMEDIES if alert in self._raised or alert in lost)

    def sample(self, image: Image, time_ns: int) -> Sample | None:
        """Return what `update` needs of a frame, if a check is due. Another thread may call it."""
        self._next_check_in_ns -= interval_ns(self._last_frame_ns, time_ns)
        self._last_frame_ns = time_ns
        if self._next_check_in_ns > 0:
            return None
        elapsed_ns, self._next_check_in_ns = (
            _CHECK_EVERY_NS - self._next_check_in_ns,
            _CHECK_EVERY_NS,
        )
        return Sample(thumbnail(image), elapsed_ns)

    def update(self, frame: CroppedFrame, sample: Sample | None, surface: Surface | None) -> None:
        if surface is not self._given:
            self._watch(surface)
        if not sample:
            return
        grey, elapsed_ns = sample
        causes = self._picture_faults(measure_quality(halved(grey)))
        if self._tracker and not causes:
            size, motion = (frame.width, frame.height), self._tracker.motion
            boxes = (crop.box for crop in frame.crops)
            hands = [(box[:2] + UNIT_SQUARE * (box.width, box.height)) / size for box in boxes]
            self._tracker.update(grey, hands, elapsed_ns)
            if self._tracker.motion is not motion:
                self._watch(surface)
        self._debounce(causes | _hand_faults(frame.crops), elapsed_ns)
        self._has_checked = True

    def _watch(self, surface: Surface | None) -> None:
        self._given = self.surface = surface
        if not surface or surface.camera_is_fixed:
            self._tracker = None
        elif not (self._tracker and self._tracker.calibration.is_calibrated_as(surface)):
            self._tracker = ViewTracker(surface)
        elif self._tracker.motion is not None:
            homography = np.array(surface.homography) @ np.linalg.inv(self._tracker.motion)
            self.surface = surface.model_copy(update={"homography": homography.tolist()})

    def _picture_faults(self, quality: Quality) -> set[Alert]:
        if quality.is_dark:
            return {"dark"}
        # A plain table that a hand has just left looks as it did around the hand.
        is_empty_table = (
            self._last_clear and quality.is_blank and quality.is_mostly_as(self._last_clear)
        )
        if quality.is_defocused or (quality.is_blank and not is_empty_table):
            return {"blurred"}
        self._last_clear = quality
        return set()

    def _debounce(self, causes: set[Alert], elapsed_ns: int) -> None:
        if not self._has_checked:  # A single picture has no second chance.
            self._raised = causes
        before = self._changing_for_ns
        self._changing_for_ns = {
            alert: before[alert] + elapsed_ns if alert in before else 0
            for alert in causes ^ self._raised
        }
        for alert in [a for a, ns in self._changing_for_ns.items() if ns >= _PATIENCE_NS]:
            self._raised ^= {alert}
            del self._changing_for_ns[alert]


def _hand_faults(crops: Sequence[HandCrop]) -> set[Alert]:
    """Only the largest hand counts, since another may be a bystander's."""
    largest = max((palm_size(crop.hand.landmarks) for crop in crops), default=MIN_PALM_PIXELS)
    return {"hand_too_small"} if largest < MIN_PALM_PIXELS else set()
