"""Prints each press and release that a live server sees.

pvpp-serve --source 0 --surface surface.json &
python examples/touches.py [HOST:PORT]
"""

import sys

import pvpp

with pvpp.connect(*sys.argv[1:]) as server:
    for result in server.subscribe(hands=False):
        for touch in result.touches:
            if touch.phase != "move":
                place = f"{touch.x:.0f}, {touch.y:.0f} px"
                if touch.force_n is not None:
                    place = f"{touch.x_mm:.0f}, {touch.y_mm:.0f} mm, {touch.force_n:.1f} N"
                print(touch.id, touch.finger, touch.phase, place, flush=True)
