"""Scores touch events against the simulator's."""

import itertools
import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import TypeVar

import numpy as np

from pvpp import Estimator, Touch
from pvpp_bench.data import Recording, files
from pvpp_bench.data.files import DatasetError, TrueTouch
from pvpp_bench.data.force import CELL_MM
from pvpp_runtime.commands.terminal import track
from pvpp_runtime.sources import open_source
from pvpp_runtime.sources.calibration import camera_record
from pvpp_runtime.steps.decode import decode
from pvpp_runtime.surface import Surface
from pvpp_runtime.surface.calibrate import from_corners

MAX_ERROR_MM = 10
MIN_FRAMES = 2
"""A true touch that is shorter is under the debounce, so missing it is no fault."""

_Touch = TypeVar("_Touch", Touch, TrueTouch)
_Path = dict[int, _Touch]
"""One touch, by frame number."""


@dataclass(frozen=True)
class TouchScores:
    """Touches pair one to one if they share a frame, and are within MAX_ERROR_MM while they do."""

    true_touches: int
    missed: int
    false: int
    f1: float
    right_finger: float
    mean_error_mm: float


def score_touches(
    estimator: Estimator, recordings: Sequence[Recording], every: int = 1
) -> TouchScores:
    """The estimator sees one frame in `every`. A touch between two of those counts as missed."""
    errors_mm, right_fingers, missed, false = [], [], 0, 0
    for recording in track(recordings, "Scoring touches"):
        if not (truth := recording.truth()):
            raise DatasetError(f"{recording.folder} isn't simulated, so it has no true touches.")
        results = estimator.stream(
            recording.frames(every), surface=true_surface(recording).text().encode()
        )
        found = _paths(
            ([t for t in result.touches if t.phase != "up"] for result in results), every
        )
        true = _paths([t for hand in hands for t in hand.touches] for hands in truth.frames)
        errors = {(i, j): _error_mm(true[i], found[j]) for i, j in itertools.product(true, found)}
        for (i, j), error_mm in sorted(errors.items(), key=lambda item: item[1]):
            if error_mm <= MAX_ERROR_MM and i in true and j in found:
                (expected, *_), (actual, *_) = true.pop(i).values(), found.pop(j).values()
                errors_mm.append(error_mm)
                right_fingers.append(expected.finger == actual.finger)
        missed += sum(len(path) >= MIN_FRAMES for path in true.values())
        false += len(found)
    if not (paired := len(errors_mm)):
        return TouchScores(missed, missed, false, 0, 0, math.nan)
    f1 = 2 * paired / (2 * paired + missed + false)
    return TouchScores(paired + missed, missed, false, f1, fmean(right_fingers), fmean(errors_mm))


def true_surface(recording: Recording) -> Surface:
    """Return the sensor of a fully labelled recording as a surface."""
    pose = (recording.meta().camera_calibrations or {})[recording.camera]["0"]
    height, width = recording.pressure_kpa(0).shape
    source = open_source(files.picture_path(recording.folder, recording.camera, 0))
    image = decode(next(source.frames()))
    camera = camera_record(source, image.width, image.height)
    return from_corners(np.array(pose.imgpts) + 0.5, camera, (width * CELL_MM, height * CELL_MM))


def _paths(frames: Iterable[Sequence[_Touch]], every: int = 1) -> dict[int, _Path[_Touch]]:
    paths: defaultdict[int, _Path[_Touch]] = defaultdict(dict)
    for number, touches in enumerate(frames):
        for touch in touches:
            paths[touch.id][number * every] = touch
    return paths


def _error_mm(true: _Path[TrueTouch], found: _Path[Touch]) -> float:
    pairs = [(true[number], found[number]) for number in true.keys() & found.keys()]
    errors = [math.dist((a.x_mm, a.y_mm), (b.x_mm or 0, b.y_mm or 0)) for a, b in pairs]
    return fmean(errors) if errors else math.inf
