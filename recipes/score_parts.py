"""Scores contact on the hand against simulated scenes, given their true pressure maps.

python recipes/score_parts.py BUNDLE SCENES
"""

from __future__ import annotations

import sys
from pathlib import Path

from pvpp.parts import PARTS, TIPS
from pvpp_bench.dataset import find_recordings
from pvpp_bench.part_accuracy import part_f1
from pvpp_runtime import load

if __name__ == "__main__":
    with load(sys.argv[1]) as estimator:
        tips, every = part_f1(
            estimator.hand_models, find_recordings(Path(sys.argv[2])), TIPS, PARTS
        )
    print(f"F1 is {tips:.3f} with the fingertips known, and {every:.3f} with all 16 parts.")
