"""Follows peaks through a stream, with the paper's debounce."""

import itertools
from collections import Counter
from dataclasses import dataclass, replace

import numpy as np

from pvpp import Finger, Hand, Peak, Phase, Result, Touch
from pvpp.frame import FRAME_INTERVAL_NS, interval_ns
from pvpp.paper import CROP_SIZE, FIRST_CONTACT_BIN
from pvpp_runtime.parts.skeleton import palm_size
from pvpp_runtime.steps.smoothing import OneEuro
from pvpp_runtime.surface import Surface

DEBOUNCE_NS = 55_000_000
"""The paper's two frames at 30 FPS, less room for a camera's jitter.

A frame is evidence for 1/30 s. If the one before is longer ago, it is evidence for the time
between as well, up to two frames' worth, as far as the network is sure of what it shows.
"""

_SURE_AREA = 0.003  # Of contact, in square palm sizes: about a third of a fingertip's pad.
_SURE_OF_NO_CONTACT = 0.15  # Under this contact probability, sureness rises to 1 at 0.
# A gap is more often the network's flicker than a finger that lifted and landed again.
_WEIGHT_OF_A_GAP = 0.5

# Distances, in palm sizes.
_SAME_PLACE = 0.14
_FASTEST_PER_SECOND = 12

_POSITION = ("x", "y", "x_mm", "y_mm")
_AMOUNTS = ("pressure_kpa", "area_mm2", "force_n")


@dataclass(frozen=True, eq=False)
class _Sighting:
    peak: Peak
    hand: Hand
    palm_pixels: float

    def sureness(self) -> float:
        """From 0 to 1, by the finger's contact label or by the size of its patch."""
        hand, area = self.hand, 0.0
        if hand.pressure_bins is not None:
            scale = CROP_SIZE / np.array([hand.box.width, hand.box.height])
            centre = (np.array([self.peak.x, self.peak.y]) - hand.box[:2]) * scale
            reach = _SAME_PLACE * self.palm_pixels * scale
            (x0, y0), (x1, y1) = np.clip([centre - reach, centre + reach], 0, None).astype(int)
            pixels = np.count_nonzero(hand.pressure_bins[y0:y1, x0:x1] >= FIRST_CONTACT_BIN)
            area = pixels / scale.prod() / self.palm_pixels**2
        return float(min(max(getattr(hand.contact, str(self.peak.finger)), area / _SURE_AREA), 1))


class _Contact:
    """A peak that is being followed. It has an id once it has lasted long enough."""

    def __init__(self, first: _Sighting) -> None:
        self.id: int | None = None
        self.last = first
        self.unseen_ns = 0
        self.down_evidence_ns = self.up_evidence_ns = 0.0
        self._sureness = 0.0
        self._smoothed = first.peak
        self._names: Counter[Finger | None] = Counter([first.peak.finger])
        self._position, self._amount = OneEuro(1, knee_speed=0.13), OneEuro(3, knee_speed=3)

    @property
    def finger(self) -> Finger:
        ((finger, _),) = self._names.most_common(1)
        assert finger
        return finger

    def match_cost(self, sighting: _Sighting, elapsed_ns: int) -> float | None:
        """Return how badly `sighting` would follow on from this, or None if it can't."""
        distance = abs(_step(self.last.peak, sighting))
        # Landmarks can slip by a finger for a frame, but the peak then stays where it was.
        named_alike = sighting.peak.finger in (self.finger, self.last.peak.finger)
        travel = _FASTEST_PER_SECOND * (self.unseen_ns + elapsed_ns) / 1e9
        if sighting.hand.id != self.last.hand.id or distance > _SAME_PLACE + named_alike * travel:
            return None
        return distance + _SAME_PLACE * (not named_alike)

    def see(self, sighting: _Sighting, elapsed_ns: int, hand_is_new: bool) -> None:
        old, new, seconds = self._smoothed, sighting.peak, (self.unseen_ns + elapsed_ns) / 1e9
        growth = 1 - old.pressure_kpa / new.pressure_kpa
        shares = dict.fromkeys(_POSITION, self._position.alpha(_step(old, sighting), seconds))
        shares |= dict.fromkeys(_AMOUNTS, self._amount.alpha(growth, seconds))
        if self.id is None:  # Landing is no jitter, so there is nothing to smooth yet.
            self._smoothed = new
            self._names[new.finger] += 2
            self._sureness = 0 if hand_is_new else sighting.sureness()
            self.down_evidence_ns += _evidence_ns(elapsed_ns, self._sureness)
        else:
            values = {
                name: getattr(old, name) + share * (getattr(new, name) - getattr(old, name))
                for name, share in shares.items()
                if getattr(new, name) is not None
            }
            self._smoothed = replace(new, **values)
        self.last, self.unseen_ns, self.up_evidence_ns = sighting, 0, 0

    def miss(self, hand: Hand | None, elapsed_ns: int) -> None:
        """A frame that doesn't show the hand says little about its finger."""
        label = getattr(hand.contact, self.finger) if hand else 1
        sureness = max(1 - label / _SURE_OF_NO_CONTACT, 0)
        self.up_evidence_ns += _evidence_ns(elapsed_ns, _WEIGHT_OF_A_GAP * sureness)
        # It may have lasted through the frames that were dropped just now.
        self.down_evidence_ns = max(self.down_evidence_ns, _evidence_ns(elapsed_ns, self._sureness))
        self.unseen_ns += elapsed_ns

    def rescale(self, across: float, down: float) -> None:
        def scaled(peak: Peak) -> Peak:
            return replace(peak, x=peak.x * across, y=peak.y * down)

        self._smoothed = scaled(self._smoothed)
        self.last = replace(self.last, peak=scaled(self.last.peak))

    def touch(self, phase: Phase) -> Touch:
        assert self.id is not None
        values = {name: getattr(self._smoothed, name) for name in (*_POSITION, *_AMOUNTS)}
        return Touch(self.id, self.last.hand.id, self.finger, phase, **values)


class TouchTracker:
    """The touches of one stream. Peaks that are off its surface give none."""

    def __init__(self) -> None:
        self._ids = itertools.count()
        self._contacts: list[_Contact] = []
        self._surface: Surface | None = None
        self._time_ns: int | None = None
        self._size = (1, 1)
        self._hand_ids: set[int] | None = None

    def update(self, result: Result, surface: Surface | None = None) -> Result:
        """Return the stream's next result with its touches. A new `surface` lifts the open ones."""
        touches, kept = [], []
        if surface is not self._surface:
            touches = [each.touch("up") for each in self._contacts if each.id is not None]
            self._surface, self._contacts = surface, []
        if (size := (result.width, result.height)) != self._size:
            for contact in self._contacts:
                contact.rescale(size[0] / self._size[0], size[1] / self._size[1])
            self._size = size
        elapsed_ns = interval_ns(self._time_ns, result.capture_time_ns)
        self._time_ns = result.capture_time_ns
        seen = self._pair(self._sightings(result), elapsed_ns)
        hands = {hand.id: hand for hand in result.hands}
        for contact in dict.fromkeys([*self._contacts, *seen]):
            hand_id = contact.last.hand.id
            if contact in seen:
                # A hand that presses as it first appears is more often a mistake of the tracker's.
                is_new = self._hand_ids is not None and hand_id not in self._hand_ids
                contact.see(seen[contact], elapsed_ns, is_new)
            else:
                contact.miss(hands.get(hand_id), elapsed_ns)
            if contact.id is not None:
                lifted = contact.up_evidence_ns >= DEBOUNCE_NS
                touches.append(contact.touch("up" if lifted else "move"))
                kept += [] if lifted else [contact]
            elif contact.down_evidence_ns >= DEBOUNCE_NS:
                contact.id = next(self._ids)
                touches.append(contact.touch("down"))
                kept.append(contact)
            elif contact in seen:
                kept.append(contact)
        self._contacts, self._hand_ids = kept, set(hands)
        return replace(result, touches=tuple(sorted(touches, key=lambda touch: touch.id)))

    def forget(self) -> None:
        """Start afresh, with new ids, after the open touches were lifted by other means."""
        self._contacts, self._time_ns, self._hand_ids = [], None, None

    def _sightings(self, result: Result) -> list[_Sighting]:
        return [
            _Sighting(peak, hand, size)
            for hand in result.hands
            if hand.peaks
            for size in [palm_size(hand.landmarks)]
            for peak in hand.peaks
            if not self._surface or self._surface.holds(peak)
        ]

    def _pair(self, sightings: list[_Sighting], elapsed_ns: int) -> dict[_Contact, _Sighting]:
        """Give each sighting a contact: the likeliest that is free, or else a new one."""
        costs = {
            pair: cost
            for pair in itertools.product(self._contacts, sightings)
            if (cost := pair[0].match_cost(pair[1], elapsed_ns)) is not None
        }
        paired: dict[_Contact, _Sighting] = {}
        for contact, sighting in sorted(costs, key=lambda pair: costs[pair]):
            if contact not in paired and sighting not in paired.values():
                paired[contact] = sighting
        return paired | {_Contact(new): new for new in sightings if new not in paired.values()}


def _evidence_ns(elapsed_ns: int, sureness: float) -> float:
    own_ns = min(elapsed_ns, FRAME_INTERVAL_NS)
    return own_ns + min(elapsed_ns - own_ns, 2 * FRAME_INTERVAL_NS) * sureness


def _step(start: Peak, end: _Sighting) -> complex:
    return complex(end.peak.x - start.x, end.peak.y - start.y) / end.palm_pixels
