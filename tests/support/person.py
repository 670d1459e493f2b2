"""A simulated person at a desk with a printed sheet, who follows the tap test's prompts."""

import time
from dataclasses import replace

import cv2
import numpy as np

from pvpp_runtime.surface.board import board_picture
from pvpp_runtime.surface.targets import SHEET_MM, TARGETS_MM, targets_picture
from pvpp_train.simulator.activities import working_posture
from pvpp_train.simulator.desk import Desk
from pvpp_train.simulator.motion import Motion, Stroke
from pvpp_train.simulator.posing import Rig
from pvpp_train.simulator.render import Photographer
from pvpp_train.simulator.surfaces import PAINTERS
from tests.support import scenes
from tests.support.media import encode

SIZE = (800, 450)
SHEET_AT = np.array([175, 130])
"""Its top left corner on the simulated table, as on a page."""
AREA_MM = (400, 300)
AREA_AT = SHEET_AT - np.subtract(AREA_MM, SHEET_MM) / 2
"""The corner of a surface that has the sheet in its middle."""
AWAY = Stroke((1,), -1, 1e3, ((1500, -215),), 0, 20)


def desk_with(sheet=None):
    painting = PAINTERS["printed"](np.random.default_rng(3))
    if sheet is not None:
        x, y = np.add(SHEET_AT, (100, 200))  # The painting's own corner is further out.
        painting[y - 15 : y + SHEET_MM[1] + 15, x - 15 : x + SHEET_MM[0] + 15] = 225
        small = cv2.resize(np.asarray(sheet), SHEET_MM, interpolation=cv2.INTER_AREA)
        painting[y : y + SHEET_MM[1], x : x + SHEET_MM[0]] = 25 + small[..., None] * (200 / 255)
    return Desk(painting)


def with_board():
    return desk_with(board_picture(100))


def with_targets():
    return desk_with(targets_picture(4))


def scene_at(desk, strokes=(AWAY,), seconds=1):
    rng = np.random.default_rng(1)
    open_hand = working_posture([scenes.press(0, 1, fingers=range(5))], rng)
    motion = Motion(Rig("right", 0.95, 0.5), open_hand, strokes, rng)
    return replace(scenes.scripted(seconds, size=SIZE), desk=desk, motions=(motion,))


def following(script, lag=0.0, aim_mm=(0, 0), skipped=(), strays=(), force_n=5):
    """Tap once in each prompt but the `skipped`, and once in each hover of `strays`."""
    taps = [step for step in script if step.kind == "tap"]
    hovers = [step for step in script if step.kind == "hover"]

    def stroke(step, place_mm, force):
        start = step.start + 0.3 * (step.end - step.start) + lag
        return Stroke((1,), start, start + 0.3, (tuple(place_mm * (1, -1)),), force, 15)

    return [
        replace(AWAY, end=0.2 + lag),
        *(
            stroke(step, SHEET_AT + TARGETS_MM[n % 8] + aim_mm, force_n * (n not in skipped))
            for n, step in enumerate(taps)
        ),
        *(
            stroke(step, SHEET_AT + np.array([70 + 60 * (n % 2), 90]), force_n * (n in strays))
            for n, step in enumerate(hovers)
        ),
    ]


def true_error_mm(scene, strokes):
    """The mean distance from each tap's pad, as it lands, to the nearest target."""
    pads = [scene.motions[0].at(s.start + 0.06).pads[1, :2] * (1, -1) for s in strokes if s.force_n]
    misses = [np.hypot(*(pad - SHEET_AT - TARGETS_MM).T).min() for pad in pads]
    return np.mean([miss for miss in misses if miss < 15])


def jpegs_of(scene, fps):
    photographer = Photographer(scene, np.random.default_rng(0))
    moments = np.arange(max(round(scene.plan.seconds * fps), 1)) / fps
    return [encode(photographer.take(scene.at(at)), "JPEG", quality=90) for at in moments.tolist()]


class Playback:
    """A NetworkCamera's `jpegs`, which play once by the clock, and then hold their last."""

    def __init__(self, jpegs, fps):
        self._jpegs, self._fps, self._start = jpegs, fps, time.perf_counter()

    def __len__(self):
        return 1

    def __getitem__(self, _):
        number = int((time.perf_counter() - self._start) * self._fps)
        return self._jpegs[min(number, len(self._jpegs) - 1)]

    def downs(self, results, seconds):
        """Return when a local server captured each down of the first `seconds`."""
        times = []
        for result in results:
            if (at := result.capture_time_ns / 1e9 - self._start) > seconds:
                break
            times += [at for touch in result.touches if touch.phase == "down"]
        return times
