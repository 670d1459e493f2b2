"""Plays frames that come in bulk at their own speed."""

import time
from collections.abc import Iterable, Iterator

from pvpp import Frame
from pvpp.frame import interval_ns

_LONGEST_GAP_SECONDS = 1.0


def paced(frames: Iterable[Frame], *, catch_up: bool = False) -> Iterator[Frame]:
    """Yield recorded frames no sooner than a camera would have.

    A slow moment is made up for only with `catch_up`, without which a live stream lags for good.
    """
    due, last_ns = time.monotonic(), None
    for frame in frames:
        # A gap in a recording isn't a stall.
        due += min(interval_ns(last_ns, frame.capture_time_ns) / 1e9, _LONGEST_GAP_SECONDS)
        now, last_ns = time.monotonic(), frame.capture_time_ns
        due = due if catch_up else max(due, now)
        time.sleep(max(due - now, 0))
        yield frame
