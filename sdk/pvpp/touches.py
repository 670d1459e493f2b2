"""Sees to it that every "down" gets its "up", on both sides of the wire.

Each result lists all the touches that are open, so the last result is all that is needed.
"""

from collections.abc import Generator, Iterable
from dataclasses import replace

from pvpp.results import Result


def final_ups(last: Result | None) -> list[Result]:
    """Return the result that lifts what `last` leaves open, or none if it leaves nothing."""
    ups = tuple(replace(t, phase="up") for t in (last.touches if last else ()) if t.phase != "up")
    return [last.without_frame(ups)] if last and ups else []


def with_final_ups(results: Iterable[Result]) -> Generator[Result, None, None]:
    """Yield `results`, and lift the open touches before an end, an error or Ctrl-C goes on."""
    last = None
    try:
        for last in results:
            yield last
    except (Exception, KeyboardInterrupt):
        yield from final_ups(last)
        raise
    yield from final_ups(last)
