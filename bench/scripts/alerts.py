"""Measures what becomes of a bump on simulated tables, and what alerts cost on a clip.

python bench/scripts/alerts.py bumps
python bench/scripts/alerts.py cost BUNDLE CLIP
"""

import itertools
from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np

from pvpp.frame import Image
from pvpp.options import Request
from pvpp_runtime import load
from pvpp_runtime.commands.program import Program
from pvpp_runtime.sources import open_source
from pvpp_runtime.steps.alerts import AlertMonitor
from pvpp_runtime.steps.crop import CroppedFrame
from pvpp_runtime.steps.decode import decode
from pvpp_train.simulator.camera import aimed_camera
from pvpp_train.simulator.posing import rotation
from pvpp_train.simulator.render import film
from pvpp_train.simulator.scene import CENTRE, Plan, make_scene
from pvpp_train.simulator.truth import true_surface

SIZE, FPS = (960, 540), 5
AREA = (100, 75), (400, 300)
RIGHT_MM = 2


def bumps(scenes: int = 60, seed: int = 3000) -> None:
    """Turn each scene's camera by up to 3°, and shift it by some millimetres, a second in."""
    outcomes, rng = defaultdict(Counter), np.random.default_rng(seed)
    for number in range(scenes):
        scene = make_scene(Plan(seed, 2, SIZE, activity="drag"), number)
        still = scene.camera
        turn = rotation(np.radians(rng.uniform(-2, 2, 3)), 1)
        moved = replace(
            still, rotation=turn @ still.rotation, position=still.position + rng.normal(0, 5, 3)
        )
        before = list(itertools.islice(film(scene, FPS), FPS))
        shots = before + list(film(replace(scene, camera=moved), FPS))[FPS:]
        surface = true_surface(still, *AREA).with_view_of(Image(before[0].pixels, "rgb"))
        monitor, false_alert = AlertMonitor(), False
        for count, shot in enumerate(shots):
            time_ns = round(shot.seconds * 1e9)
            sample = monitor.sample(Image(shot.pixels, "rgb"), time_ns)
            monitor.update(CroppedFrame(count, time_ns, *SIZE, ()), sample, surface)
            false_alert |= count < FPS and bool(monitor.alerts)
        corners = true_surface(moved, *AREA).outline(*SIZE)
        truth, found = (s.plane(*SIZE) for s in (true_surface(moved, *AREA), monitor.surface))
        inner = (corners + corners.mean(axis=0)) / 2
        error_mm = np.hypot(*(truth.to_mm(inner) - found.to_mm(inner)).T).max()
        outcome = (
            "false alert"
            if false_alert
            else "alert, and no touches"
            if "camera_moved" in monitor.alerts
            else f"right within {RIGHT_MM} mm"
            if error_mm < RIGHT_MM
            else "unnoticed"
            if monitor.surface is surface
            else f"registered {error_mm:.0f} mm off"
        )
        outcomes[scene.surface][outcome] += 1
    for kind, counts in sorted(outcomes.items()):
        print(kind, dict(counts))


def cost(bundle: Path, clip: str) -> None:
    """Run the clip with no surface and with one, and give the alerts' share of its time."""
    frames = list(open_source(clip).frames())
    first = decode(frames[0])
    camera = aimed_camera((first.width, first.height), np.array([*CENTRE, 0]))
    for surface in (None, true_surface(camera, *AREA).with_view_of(first)):
        with load(bundle, precision="int8", surface=surface) as estimator:
            pipeline, totals_ms = estimator.pipeline(), Counter()
            for frame in frames:
                pipeline.prepare(Request(frame)).estimate()
                totals_ms.update(pipeline.stage_ms)
        own_ms, whole_ms = totals_ms["alerts"] / len(frames), totals_ms.total() / len(frames)
        print(
            f"surface={bool(surface)}: {own_ms:.3f} of {whole_ms:.2f} ms, {own_ms / whole_ms:.1%}"
        )


if __name__ == "__main__":
    Program(bumps, cost)()
