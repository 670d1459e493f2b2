"""Scores a bundle against simulated scenes.

python bench/scripts/score.py touches|parts BUNDLE SCENES
"""

from collections import defaultdict
from pathlib import Path

from pvpp.parts import PARTS, TIPS
from pvpp_bench.data import find_recordings
from pvpp_bench.metrics.parts import part_f1
from pvpp_bench.metrics.touches import score_touches
from pvpp_runtime import load
from pvpp_runtime.commands.program import Program


def touches(bundle: Path, scenes: Path, every: int = 1, by_tone: bool = False) -> None:
    """Score touch events, on scenes at 30 FPS, of which one frame in `every` is seen."""
    groups = defaultdict(list)
    for recording in find_recordings(scenes):
        groups[f"Skin tone {recording.truth().skin_tone}" if by_tone else "All"].append(recording)
    with load(bundle, precision="int8") as estimator:
        for name, recordings in groups.items():
            print(f"{name}: {score_touches(estimator, recordings, every)}")


def parts(bundle: Path, scenes: Path) -> None:
    """Score contact on the hand, given the true pressure maps."""
    with load(bundle) as estimator:
        tips, every = part_f1(estimator.models.hands, find_recordings(scenes), TIPS, PARTS)
    print(f"F1 is {tips:.3f} with the fingertips known, and {every:.3f} with all 16 parts.")


if __name__ == "__main__":
    Program(touches, parts)()
