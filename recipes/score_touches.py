"""Scores a bundle's touch events against simulated clips at 30 FPS.

python recipes/score_touches.py BUNDLE SCENES
"""

from __future__ import annotations

import sys
from pathlib import Path

from pvpp_bench.dataset import find_recordings
from pvpp_bench.touch_accuracy import score_touches
from pvpp_runtime import load

if __name__ == "__main__":
    with load(sys.argv[1], precision="int8") as estimator:
        print(score_touches(estimator, find_recordings(Path(sys.argv[2]))))
