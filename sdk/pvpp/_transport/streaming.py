"""A client's stream of frames, which carries on over a new call if its server goes away."""

import logging
import queue
import threading
import time
from collections import deque
from collections.abc import Generator, Iterator
from dataclasses import replace
from typing import Any

from pvpp._transport import wire
from pvpp._transport.connection import Connection, backoff_seconds
from pvpp._transport.requests import frame_request
from pvpp.closing import Closing
from pvpp.errors import ServerError, UnavailableError
from pvpp.frame import StreamClock
from pvpp.options import Request
from pvpp.results import Result
from pvpp.touches import with_final_ups
from pvpp.v1 import pressure_pb2 as pb

_log = logging.getLogger(__name__)

READ_GRACE_SECONDS = 1.0
"""How long a stream that is left early waits for its source to finish a frame."""

# The next frame travels while the server works; more would only make results older.
_FRAMES_IN_FLIGHT = 2
# A proxy answers pings for a server that has frozen, whose touches would stay down. A slow server
# isn't a frozen one, so twice the last wait is added.
SILENCE_SECONDS = 5.0


class OpenStream(Closing):
    """One thread reads `requests`, and another the server's answers.

    A call is made only once there is a frame to send, since a server ends idle ones for room.
    """

    def __init__(
        self, connection: Connection, requests: Iterator[Request], surface: bool | bytes
    ) -> None:
        self._connection, self._surface = connection, surface
        self._room = threading.Semaphore(_FRAMES_IN_FLIGHT)
        self._changed = threading.Condition()
        self._unanswered: deque[bytes] = deque()
        self._answers: deque[pb.Result | Exception] = deque()
        self._source_end: Exception | None = None
        self._cancelled = self._is_touching = False
        self._last_wait_seconds = 0.0
        self._call: Any = None
        self._outbox: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        self._reader = threading.Thread(target=self._read, args=(requests,), daemon=True)
        self._reader.start()

    def results(self) -> Generator[Result, None, None]:
        """When a call is lost, its open touches are lifted first, and then another is made."""
        numbering, waits, give_up_at = _Renumbering(), backoff_seconds(), None
        while self._start_call():
            try:
                for result in with_final_ups(map(numbering.apply, iter(self._receive, None))):
                    give_up_at = None
                    yield result
                return
            except UnavailableError as error:
                if give_up_at is None:
                    waits, cause = backoff_seconds(), error
                    give_up_at = time.monotonic() + self._connection.reconnect_seconds
                left = give_up_at - time.monotonic()
                if not self._connection.was_reached or left <= 0:
                    raise cause from None
                if cause is error:
                    _log.info("%s Reconnecting.", error)
            numbering.begin_call()
            with self._changed:
                self._changed.wait_for(lambda: self._cancelled, min(next(waits), left))
                if not self._unanswered:  # Time spent waiting for the source doesn't count.
                    give_up_at = None

    def cancel(self) -> None:
        """End the stream from any thread, without waiting."""
        with self._changed:
            self._cancelled = True
            self._end_call()
            self._changed.notify_all()
        self._room.release()

    def close(self) -> None:
        """Cancel, and let a read of the source finish, so that the caller can use it again."""
        self.cancel()
        self._reader.join(READ_GRACE_SECONDS)

    def _start_call(self) -> bool:
        """Wait for a frame, and send all that are unanswered. Say if there were any."""
        with self._changed:
            if not self._await_frame():
                return False
            self._end_call()
            self._outbox, self._answers, self._is_touching = queue.SimpleQueue(), deque(), False
            for request in self._unanswered:
                self._outbox.put(request)
            if self._source_end:
                self._outbox.put(None)
            self._call = self._connection.start("EstimateStream", iter(self._outbox.get, None))
        threading.Thread(target=self._listen, args=(self._call, self._answers), daemon=True).start()
        return True

    def _end_call(self) -> None:
        if self._call:
            self._call.cancel()
        self._outbox.put(None)

    def _await_frame(self) -> bool:
        """Return False when the stream is over, or raise the error that ended its source."""
        self._changed.wait_for(lambda: self._unanswered or self._source_end or self._cancelled)
        if self._cancelled or self._unanswered:
            return not self._cancelled
        if self._source_end and not isinstance(self._source_end, StopIteration):
            raise self._source_end
        return False

    def _receive(self) -> Result | None:
        """Return the next result, or None at the end. Waiting for the source has no deadline."""
        with self._changed:
            self._changed.wait_for(lambda: self._unanswered or self._source_end or self._has_news())
            started, seconds = time.monotonic(), self._connection.timeout_seconds
            silence = SILENCE_SECONDS + 2 * self._last_wait_seconds
            hurries = self._is_touching and (seconds is None or seconds > silence)
            if not self._changed.wait_for(self._has_news, silence if hurries else seconds):
                raise self._connection.silent(silence) if hurries else self._connection.too_slow()
            self._last_wait_seconds = time.monotonic() - started
            if (self._cancelled or self._source_end) and not self._await_frame():
                return None
            if isinstance(answer := self._answers.popleft(), Exception):
                raise answer
            self._unanswered.popleft()
        self._connection.was_reached = True
        self._room.release()
        self._is_touching = any(touch.phase != pb.PHASE_UP for touch in answer.touches)
        return wire.decode_result(answer)

    def _has_news(self) -> bool:
        return bool(self._answers) or self._cancelled

    def _listen(self, call: Any, answers: deque[pb.Result | Exception]) -> None:
        def hand_over(answer: pb.Result | Exception) -> None:
            with self._changed:
                answers.append(answer)
                self._changed.notify_all()

        try:
            with self._connection.typed_errors():
                for response in call:
                    if not response.result.end_of_stream:  # We lift the touches ourselves.
                        hand_over(response.result)
            raise ServerError("The server ended the stream early.")
        except Exception as error:
            hand_over(error)

    def _read(self, requests: Iterator[Request]) -> None:
        clock = StreamClock()
        try:
            while self._room.acquire() and not self._cancelled:
                frame, options, _ = next(requests)
                timed = replace(frame, capture_time_ns=clock.time_of(frame))
                request = frame_request(pb.EstimateStreamRequest, timed, options, self._surface)
                with self._changed:
                    self._unanswered.append(request)
                    self._outbox.put(request)
                    self._changed.notify_all()
        except Exception as error:
            with self._changed:
                self._source_end = error
                self._outbox.put(None)
                self._changed.notify_all()


class _Renumbering:
    """Makes the results of several calls, each of which counts from 0, into one stream."""

    def __init__(self) -> None:
        self._first = self._next = (0, 0, 0)  # Frame number, hand id and touch id.

    def begin_call(self) -> None:
        self._first = self._next

    def apply(self, result: Result) -> Result:
        frame, hand, touch = self._first
        if frame:
            result = replace(
                result,
                frame_number=result.frame_number + frame,
                hands=tuple(replace(each, id=each.id + hand) for each in result.hands),
                touches=tuple(
                    replace(t, id=t.id + touch, hand_id=t.hand_id + hand) for t in result.touches
                ),
                hints=tuple(replace(each, hand_id=each.hand_id + hand) for each in result.hints),
            )
        _, hand, touch = self._next
        self._next = (
            result.frame_number + 1,
            max([hand, *(each.id + 1 for each in result.hands)]),
            max([touch, *(each.id + 1 for each in result.touches)]),
        )
        return result
