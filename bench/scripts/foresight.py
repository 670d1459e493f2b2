"""Times what parts, and forecasts with hints, add to a frame, beside the network itself.

python bench/scripts/foresight.py BUNDLE VIDEO
"""

import itertools
import sys

import numpy as np

import pvpp_runtime
from pvpp import Intent
from pvpp.options import Request, ResultOptions
from pvpp_runtime.sources import open_source


def main(bundle: str, video: str) -> None:
    """Two streams take each frame in turn, and only one asks for the extras."""
    extras, rows = ResultOptions(parts=True, hints=True, intent=Intent(30)), []
    with pvpp_runtime.load(bundle) as estimator:
        plain, full = estimator.pipeline(), estimator.pipeline()
        for frame in itertools.islice(open_source(video).frames(), 150):
            plain.prepare(Request(frame)).estimate()
            full.prepare(Request(frame, extras)).estimate()
            added = (full.stage_ms[stage] - plain.stage_ms[stage] for stage in ("peaks", "touches"))
            rows.append((plain.stage_ms["network"], *added))
    for name, times in zip(
        ("network", "parts", "forecast and hints"), np.transpose(rows), strict=True
    ):
        print(f"{name}: mean {times.mean():.2f} ms, p90 {np.percentile(times, 90):.2f} ms")


if __name__ == "__main__":
    main(*sys.argv[1:])
