"""Follows hands from frame to frame."""

import itertools
import math
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from pvpp import Side
from pvpp.frame import Image
from pvpp.results import Points
from pvpp_runtime.parts.skeleton import KNUCKLES, WRIST, palm_size
from pvpp_runtime.steps.hands import landmarks as hand
from pvpp_runtime.steps.hands.landmarks import Sighting
from pvpp_runtime.steps.hands.models import HandModels
from pvpp_runtime.steps.hands.palms import find_palms
from pvpp_runtime.steps.hands.region import Region

MAX_HANDS = 2

# While one hand is tracked, a search for the other costs as much again, so it isn't done always.
_SEARCH_EVERY_FRAMES = 4
_SEARCH_EVERY_NS = 125_000_000
_REMEMBER_LOST_NS = 500_000_000
_SIDE_MEMORY = 0.95
_MAX_LOOKS = 4
_NEW_HAND_PRESENCE = 0.8  # A hand that is barely seen can be given the wrong side.

# Distances, in palm sizes.
_STILL = 0.07
_SAME_PALM = 0.35
_SAME_HAND = 0.4
_SAME_HAND_AFTER_LOSS = 2.0


@dataclass(frozen=True, eq=False)
class TrackedHand:
    """A hand as last seen. `landmarks` is 21×2, in frame pixels."""

    id: int
    landmarks: NDArray[np.float32]
    seen_at_ns: int
    evidence_for_right: float
    depths: NDArray[np.float32] = field(default_factory=lambda: np.zeros(21, np.float32))
    """How far behind the wrist each landmark is, on the scale of pixels."""

    @property
    def side(self) -> Side:
        return "right" if self.evidence_for_right >= 0 else "left"


class HandTracker:
    """The hands of one stream. Its results depend on the frames and their times alone."""

    def __init__(self, models: HandModels, max_hands: int = MAX_HANDS) -> None:
        self._models = models
        self._max_hands = max_hands
        self._ids = itertools.count()
        self._hands: list[TrackedHand] = []
        self._lost: list[TrackedHand] = []
        self._frames_since_search = 0
        self._searched_at_ns = 0
        self._size: tuple[int, int] | None = None

    def update(self, image: Image, time_ns: int) -> list[TrackedHand]:
        """Return the hands in the stream's next frame, by rising id."""
        self._follow_size((image.width, image.height))
        before = self._hands
        self._lost = [h for h in self._lost if abs(time_ns - h.seen_at_ns) <= _REMEMBER_LOST_NS]
        self._follow(image, time_ns)
        self._frames_since_search += 1
        due = (
            len(self._hands) < max(len(before), 1)
            or self._frames_since_search >= _SEARCH_EVERY_FRAMES
            or abs(time_ns - self._searched_at_ns) >= _SEARCH_EVERY_NS
        )
        if due and len(self._hands) < self._max_hands:
            self._search(image, time_ns)
        return sorted(self._hands, key=lambda tracked: tracked.id)

    def _follow_size(self, size: tuple[int, int]) -> None:
        """A stream that changes its frames' size still shows the same hands."""
        if self._size not in (None, size):
            scale = np.divide(size, self._size or size, dtype=np.float32)
            self._hands, self._lost = (
                [replace(each, landmarks=each.landmarks * scale) for each in hands]
                for hands in (self._hands, self._lost)
            )
        self._size = size

    def _follow(self, image: Image, time_ns: int) -> None:
        before, self._hands = self._hands, []
        regions = [hand.region_of(tracked.landmarks) for tracked in before]
        sightings = hand.locate(self._models.landmarks, image, regions)
        # If two tracks land on one hand, it belongs to the one that had less far to go.
        for tracked, sighting in sorted(zip(before, sightings, strict=True), key=_movement):
            if sighting and self._is_another_hand(sighting, image):
                self._hands.append(_seen(tracked.id, tracked.evidence_for_right, sighting, time_ns))
            else:
                self._lost.append(tracked)

    def _search(self, image: Image, time_ns: int) -> None:
        self._frames_since_search, self._searched_at_ns = 0, time_ns
        for palm in find_palms(self._models.palm, image):
            if len(self._hands) == self._max_hands:
                return
            if any(_on_palm(palm.centre, tracked.landmarks) for tracked in self._hands):
                continue
            if sighting := self._confirm(palm.hand_region, image):
                self._hands.append(self._identify(sighting, time_ns))

    def _confirm(self, region: Region, image: Image) -> Sighting | None:
        """Look until the landmarks hold still. Those of a forearm slide onto its own hand."""
        last = sighting = None
        for _ in range(_MAX_LOOKS):
            (sighting,) = hand.locate(self._models.landmarks, image, [region])
            if not sighting or not self._is_another_hand(sighting, image):
                return None
            if last and _distance(last.landmarks, sighting.landmarks) < _STILL:
                break
            last, region = sighting, hand.region_of(sighting.landmarks)
        return sighting if sighting and sighting.presence > _NEW_HAND_PRESENCE else None

    def _is_another_hand(self, sighting: Sighting, image: Image) -> bool:
        points = sighting.landmarks
        in_frame = ((points > 0) & (points < (image.width, image.height))).all(axis=1).any()
        return (
            bool(in_frame)
            and palm_size(points) > 1
            and all(_distance(tracked.landmarks, points) > _SAME_HAND for tracked in self._hands)
        )

    def _identify(self, sighting: Sighting, time_ns: int) -> TrackedHand:
        """Give a hand that was lost a moment ago its id back, and any other a new one."""

        def match_cost(lost: TrackedHand) -> float:
            other_side = (sighting.right_probability >= 0.5) != (lost.side == "right")
            # One frame's side can be wrong, but only a hand in the same place earns that doubt.
            doubt = _SAME_HAND_AFTER_LOSS - _SAME_HAND if other_side else 0
            return _distance(lost.landmarks, sighting.landmarks) + doubt

        match = min(self._lost, key=match_cost, default=None)
        if match is None or match_cost(match) > _SAME_HAND_AFTER_LOSS:
            return _seen(next(self._ids), 0, sighting, time_ns)
        self._lost.remove(match)
        return _seen(match.id, match.evidence_for_right, sighting, time_ns)


def _seen(hand_id: int, evidence_for_right: float, sighting: Sighting, time_ns: int) -> TrackedHand:
    evidence = _SIDE_MEMORY * evidence_for_right + sighting.right_probability - 0.5
    return TrackedHand(hand_id, sighting.landmarks, time_ns, evidence, sighting.depths)


def _distance(landmarks: Points, others: Points) -> float:
    return float(np.linalg.norm(landmarks - others, axis=1).mean()) / palm_size(landmarks)


def _movement(pair: tuple[TrackedHand, Sighting | None]) -> float:
    tracked, sighting = pair
    return _distance(tracked.landmarks, sighting.landmarks) if sighting else math.inf


def _on_palm(point: Points, landmarks: Points) -> bool:
    centre = (landmarks[WRIST] + landmarks[KNUCKLES].mean(axis=0)) / 2
    return bool(np.linalg.norm(point - centre) < _SAME_PALM * palm_size(landmarks))
