"""Times what parts, and forecasts with hints, add to a frame, beside the network itself.

python bench/foresight.py BUNDLE VIDEO
"""

from __future__ import annotations

import itertools
import sys

import pvpp_runtime
from pvpp import Intent
from pvpp.asked import Asked
from pvpp.parts import TIPS
from pvpp_bench import latency
from pvpp_runtime import pipeline
from pvpp_runtime.forecast.foresight import Foresight
from pvpp_runtime.pressure import read_pressure
from pvpp_runtime.sources import open_source


def main(bundle: str, video: str) -> None:
    """Each step runs just after the network, as in a stream, so with a cold cache."""
    with pvpp_runtime.load(bundle) as estimator:
        frames = pipeline.crop_stream(estimator.hand_models, open_source(video).frames())
        foresight, asked = Foresight(estimator.forecaster), Asked(intent=Intent(30), hints=True)
        done = {}
        work = {
            "network": lambda f: done.update(
                readings=read_pressure(estimator.network, [c.pixels for c in f.crops])
            ),
            "parts": lambda f: [
                c.parts(r, TIPS) for c, r in zip(f.crops, done["readings"], strict=True)
            ],
            "result": lambda f: done.update(result=estimator.read(f, None, Asked())),
            "forecast and hints": lambda _: foresight.update(done["result"], asked, None),
        }
        times = latency.time_in_turn(work, itertools.islice(frames, 150))
    for name in ("network", "parts", "forecast and hints"):
        print(f"{name}: mean {times[name].mean:.2f} ms, p90 {times[name].p90:.2f} ms")


if __name__ == "__main__":
    main(*sys.argv[1:])
