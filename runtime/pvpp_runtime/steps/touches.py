"""Follows peaks through a stream, with the paper's debounce."""

import itertools
from collections import Counter
from dataclasses import dataclass, replace

from pvpp import Finger, Peak, Phase, Result, Touch
from pvpp.frame import FRAME_INTERVAL_NS, interval_ns
from pvpp_runtime.parts.skeleton import palm_size
from pvpp_runtime.steps.smoothing import OneEuro
from pvpp_runtime.surface import Surface

DEBOUNCE_NS = 55_000_000
"""The paper's two frames at 30 FPS, less room for a camera's jitter.

A frame stands for all the time since the one before, so at a low rate a single one is enough.
"""

# Distances, in palm sizes.
_SAME_PLACE = 0.14
_FASTEST_PER_SECOND = 12

_POSITION = ("x", "y", "x_mm", "y_mm")
_AMOUNTS = ("pressure_kpa", "area_mm2", "force_n")


@dataclass(frozen=True, eq=False)
class _Sighting:
    peak: Peak
    hand_id: int
    palm_pixels: float


class _Contact:
    """A peak that is being followed. It has an id once it has lasted long enough."""

    def __init__(self, first: _Sighting) -> None:
        self.id: int | None = None
        self.last = first
        self.seen_ns = self.unseen_ns = 0
        self._smoothed = first.peak
        self._names: Counter[Finger | None] = Counter([first.peak.finger])
        self._position, self._amount = OneEuro(1, beta=1 / 0.13), OneEuro(3, beta=1 / 3)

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
        if sighting.hand_id != self.last.hand_id or distance > _SAME_PLACE + named_alike * travel:
            return None
        return distance + _SAME_PLACE * (not named_alike)

    def see(self, sighting: _Sighting, elapsed_ns: int) -> None:
        old, new, seconds = self._smoothed, sighting.peak, (self.unseen_ns + elapsed_ns) / 1e9
        growth = 1 - old.pressure_kpa / new.pressure_kpa
        shares = dict.fromkeys(_POSITION, self._position.alpha(_step(old, sighting), seconds))
        shares |= dict.fromkeys(_AMOUNTS, self._amount.alpha(growth, seconds))
        if self.id is None:  # Landing is no jitter, so there is nothing to smooth yet.
            self._smoothed = new
            self._names[new.finger] += 2
        else:
            values = {
                name: getattr(old, name) + share * (getattr(new, name) - getattr(old, name))
                for name, share in shares.items()
                if getattr(new, name) is not None
            }
            self._smoothed = replace(new, **values)
        self.last, self.seen_ns, self.unseen_ns = sighting, self.seen_ns + elapsed_ns, 0

    def miss(self, elapsed_ns: int) -> None:
        self.unseen_ns += elapsed_ns
        # It may have lasted through frames that were dropped.
        self.seen_ns += max(elapsed_ns - FRAME_INTERVAL_NS, 0)

    def rescale(self, across: float, down: float) -> None:
        def scaled(peak: Peak) -> Peak:
            return replace(peak, x=peak.x * across, y=peak.y * down)

        self._smoothed = scaled(self._smoothed)
        self.last = replace(self.last, peak=scaled(self.last.peak))

    def touch(self, phase: Phase) -> Touch:
        assert self.id is not None
        values = {name: getattr(self._smoothed, name) for name in (*_POSITION, *_AMOUNTS)}
        return Touch(self.id, self.last.hand_id, self.finger, phase, **values)


class TouchTracker:
    """The touches of one stream. Peaks that are off its surface give none."""

    def __init__(self) -> None:
        self._ids = itertools.count()
        self._contacts: list[_Contact] = []
        self._surface: Surface | None = None
        self._time_ns: int | None = None
        self._size = (1, 1)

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
        for contact in dict.fromkeys([*self._contacts, *seen]):
            if contact in seen:
                contact.see(seen[contact], elapsed_ns)
            else:
                contact.miss(elapsed_ns)
            if contact.id is not None:
                lifted = contact.unseen_ns >= DEBOUNCE_NS
                touches.append(contact.touch("up" if lifted else "move"))
                kept += [] if lifted else [contact]
            elif contact.seen_ns >= DEBOUNCE_NS:
                contact.id = next(self._ids)
                touches.append(contact.touch("down"))
                kept.append(contact)
            elif contact in seen:
                kept.append(contact)
        self._contacts = kept
        return replace(result, touches=tuple(sorted(touches, key=lambda touch: touch.id)))

    def forget(self) -> None:
        """Start afresh, with new ids, after the open touches were lifted by other means."""
        self._contacts, self._time_ns = [], None

    def _sightings(self, result: Result) -> list[_Sighting]:
        return [
            _Sighting(peak, hand.id, size)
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


def _step(start: Peak, end: _Sighting) -> complex:
    return complex(end.peak.x - start.x, end.peak.y - start.y) / end.palm_pixels
