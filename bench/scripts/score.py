"""Scores a bundle against simulated scenes.

python bench/scripts/score.py touches|groups|parts BUNDLE SCENES
"""

from collections import Counter, defaultdict
from pathlib import Path

from pvpp.parts import PARTS, TIPS
from pvpp_bench.data import find_recordings
from pvpp_bench.metrics.parts import part_f1
from pvpp_bench.metrics.touches import score_touches
from pvpp_runtime import load
from pvpp_runtime.commands.program import Program


def touches(bundle: Path, scenes: Path, every: int = 1) -> None:
    """Score touch events, on scenes at 30 FPS, of which one frame in `every` is seen."""
    with load(bundle, precision="int8") as estimator:
        print(score_touches(estimator, find_recordings(scenes), every))


def groups(bundle: Path, scenes: Path) -> None:
    """Score touch events for each folder of scenes in `scenes`, and for each skin tone."""
    counts = defaultdict(Counter)
    with load(bundle, precision="int8") as estimator:
        for recording in find_recordings(scenes):
            scores = score_touches(estimator, [recording])
            folder = recording.folder.resolve().relative_to(scenes.resolve()).parts[0]
            for name in (folder, f"skin tone {recording.truth().skin_tone}"):
                counts[name].update(
                    true=scores.true_touches, missed=scores.missed, false=scores.false
                )
    for name, count in sorted(counts.items()):
        found = 2 * (count["true"] - count["missed"])
        f1 = found / max(found + count["missed"] + count["false"], 1)
        print(f"{name}: F1 {f1:.3f}, {dict(count)}")


def parts(bundle: Path, scenes: Path) -> None:
    """Score contact on the hand, given the true pressure maps."""
    with load(bundle) as estimator:
        tips, every = part_f1(estimator.models.hands, find_recordings(scenes), TIPS, PARTS)
    print(f"F1 is {tips:.3f} with the fingertips known, and {every:.3f} with all 16 parts.")


if __name__ == "__main__":
    Program(touches, groups, parts)()
