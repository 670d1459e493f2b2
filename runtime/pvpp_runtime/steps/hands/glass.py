"""Tells hands from their reflections in glass or a mirror."""

import itertools

import numpy as np

from pvpp.frame import Image
from pvpp_runtime.parts.skeleton import palm_size
from pvpp_runtime.steps.hands.models import HandModels
from pvpp_runtime.steps.hands.tracker import MAX_HANDS, HandTracker, TrackedHand

_MAX_SIDEWAYS_PALMS = 0.6
_REMEMBER_NS = 500_000_000


class GlassTracker:
    """Leaves reflections out. It follows them too, or one would take a second hand's place."""

    def __init__(self, models: HandModels) -> None:
        self._tracker = HandTracker(models, 2 * MAX_HANDS)
        self._reflections: dict[int, int] = {}  # When each id was last seen under another hand.

    def update(self, image: Image, time_ns: int) -> list[TrackedHand]:
        hands = self._tracker.update(image, time_ns)
        pairs = [pair for pair in itertools.permutations(hands, 2) if _is_over(*pair)]
        # A reflection stays one while the hand over it is lost for a moment.
        uppers = {upper.id for upper, _ in pairs}
        self._reflections = {
            hand_id: seen_ns
            for hand_id, seen_ns in self._reflections.items()
            if abs(time_ns - seen_ns) < _REMEMBER_NS and hand_id not in uppers
        } | {lower.id: time_ns for _, lower in pairs}
        return [hand for hand in hands if hand.id not in self._reflections][:MAX_HANDS]


def _is_over(upper: TrackedHand, lower: TrackedHand) -> bool:
    """From a level camera, each point's reflection in a table lies straight below it."""
    across, down = (lower.landmarks - upper.landmarks).T
    sideways = float(np.abs(across).mean())
    return down.mean() > sideways and sideways < _MAX_SIDEWAYS_PALMS * palm_size(upper.landmarks)
