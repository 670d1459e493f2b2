"""Sends a whole source through an estimator, local or remote."""

import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import ExitStack
from dataclasses import replace

from pvpp import Frame, Result
from pvpp_runtime.sources import Source
from pvpp_runtime.sources.latest import CapturedFrame, LatestFrameReader

Stream = Callable[[Iterable[Frame]], Iterator[Result]]


def run_source(
    stream: Stream, source: Source, stop: threading.Event
) -> Generator[tuple[str, Frame | None, Result], None, None]:
    """Yield each result with its take's name and its frame, numbered through the whole source.

    A camera's frames are dropped if `stream` can't keep up. A result that only lifts touches has
    no frame.
    """
    waiting: deque[CapturedFrame] = deque()

    def feed(frames: Iterable[CapturedFrame]) -> Iterator[Frame]:
        for captured in frames:
            waiting.append(captured)
            yield captured.frame
            if stop.is_set():
                return

    number = -1
    for take in source.takes():
        with ExitStack() as stack:
            frames: Iterable[CapturedFrame] = (
                stack.enter_context(LatestFrameReader(take.frames, take.name))
                if source.is_realtime
                else (CapturedFrame(frame, 0) for frame in take.frames)
            )
            for result in stream(feed(frames)):
                if result.end_of_stream:
                    yield take.name, None, replace(result, frame_number=number)
                    continue
                captured = waiting.popleft()
                number += 1 + captured.dropped
                numbered = replace(result, frame_number=number, dropped_frames=captured.dropped)
                yield take.name, captured.frame, numbered
        if stop.is_set():
            return
