"""Plays frames that come in bulk at their own speed."""

import time
from collections.abc import Iterable, Iterator

from pvpp import Frame
from pvpp.frame import interval_ns

_LONGEST_GAP_SECONDS = 1.0


def paced(frames: Iterable[Frame]) -> Iterator[Frame]:
    """Yield recorded frames no sooner than a camera would have."""
    due, last_ns = time.monotonic(), None
    for frame in frames:
        # A gap in a recording isn't a stall, and a slow moment isn't made up for in a rush.
        due += min(interval_ns(last_ns, frame.capture_time_ns) / 1e9, _LONGEST_GAP_SECONDS)
        due, last_ns = max(due, now := time.monotonic()), frame.capture_time_ns
        time.sleep(due - now)
        yield frame
