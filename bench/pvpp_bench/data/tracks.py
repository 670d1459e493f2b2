"""One hand's joints and contacts over time: what the forecaster learns from, and is judged on."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pvpp import Estimator, Result, Side
from pvpp.forecast import ACTIONS, Action
from pvpp.frame import FRAME_INTERVAL_NS
from pvpp.results import FINGERS
from pvpp_bench.data import RecordedFootage, Recording
from pvpp_bench.data.footage import Footage
from pvpp_runtime.steps.forecast.coding import Floats, Joints, as_complex
from pvpp_runtime.steps.forecast.history import MAX_GAP_NS, resample


@dataclass(frozen=True, eq=False)
class Track:
    """It has a row for each step of 1/30 s."""

    side: Side
    joints: Joints
    """T×21, in frame pixels."""
    contacts: NDArray[np.bool_]
    """T×5."""
    action: Action | None = None
    frames: tuple[NDArray[np.int64], Joints, NDArray[np.bool_]] | None = None
    """The times from 0, joints and contacts that the rows were interpolated from, if they were."""


_Sighting = tuple[int, Side, Floats, Sequence[bool]]
"""A time, and a hand's side, landmarks and contacts then."""


def tracks_of(results: Iterable[Result]) -> list[Track]:
    """Return what the pipeline saw in one take."""
    hands: defaultdict[Hashable, list[_Sighting]] = defaultdict(list)
    for result in results:
        for hand in result.hands:
            hands[hand.id].append(
                (result.capture_time_ns, hand.side, hand.landmarks, hand.pressing)
            )
    return [track for sightings in hands.values() for track in _unbroken(sightings)]


def tracked(estimator: Estimator, footage: Footage) -> Iterator[Track]:
    for take in footage.takes():
        yield from tracks_of(estimator.stream(take.frames, maps=False))


def true_tracks(recording: Recording) -> list[Track]:
    """Return what the simulator knows of a recording, if it drew it."""
    if not (truth := recording.truth()):
        return []
    hands: defaultdict[Hashable, list[_Sighting]] = defaultdict(list)
    for seconds, frame in zip(recording.meta().timesteps, truth.frames, strict=False):
        for hand in frame:
            pressing = [any(touch.finger == name for touch in hand.touches) for name in FINGERS]
            hands[hand.side].append(
                (round(seconds * 1e9), hand.side, np.array(hand.landmarks), pressing)
            )
    action = next((name for name in ACTIONS if name == truth.activity), None)
    return [track for sightings in hands.values() for track in _unbroken(sightings, action)]


def divide_by_origin(footage: Iterable[Footage]) -> tuple[list[Recording], list[Footage]]:
    """Return the simulated recordings, and all the other footage."""
    simulated: list[Recording] = []
    others: list[Footage] = []
    for part in footage:
        if not isinstance(part, RecordedFootage):
            others.append(part)
            continue
        simulated += [each for each in part.recordings if each.is_simulated]
        if real := [each for each in part.recordings if not each.is_simulated]:
            others.append(RecordedFootage(part.name, real))
    return simulated, others


def _unbroken(sightings: Sequence[_Sighting], action: Action | None = None) -> Iterator[Track]:
    """Cut a hand's sightings at each gap, and put the pieces on the steps."""
    times, sides, landmarks, pressing = map(np.array, zip(*sightings, strict=True))
    gaps = np.diff(times)
    pieces: list[Any] = np.split(
        np.arange(len(times)), 1 + np.flatnonzero((gaps <= 0) | (gaps > MAX_GAP_NS))
    )
    for rows in pieces:
        steps = np.arange(
            times[rows[0]], times[rows[-1]] + FRAME_INTERVAL_NS // 10, FRAME_INTERVAL_NS
        )
        joints = resample(times[rows], as_complex(landmarks[rows]), steps)
        contacts = resample(times[rows], pressing[rows].astype(float), steps) > 0.5
        yield Track(
            sides[rows[-1]].item(),
            joints.astype(np.complex64),
            contacts,
            action,
            (times[rows] - steps[0], as_complex(landmarks[rows]), pressing[rows]),
        )
