"""Hands each live result to every subscriber, encoded once for all that want the same."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import lru_cache

from pvpp import Forecast, Hand, Intent, LimitExceededError, Result
from pvpp._transport import wire
from pvpp._transport.mailbox import Mailbox
from pvpp.options import ResultOptions
from pvpp.v1 import pressure_pb2 as pb


class Broadcast:
    def __init__(self, max_subscribers: int) -> None:
        self._max_subscribers = max_subscribers
        self._lock = threading.Lock()
        self._mailboxes: dict[Mailbox, ResultOptions] = {}
        self._started: set[Mailbox] = set()
        self._ending: Exception | None = None
        self._encoding = threading.Lock()
        self._encode = lru_cache(maxsize=16)(_encode)

    def __len__(self) -> int:
        return len(self._mailboxes)

    @contextmanager
    def subscription(self, options: ResultOptions) -> Iterator[Mailbox]:
        """Raises `LimitExceededError`."""
        mailbox = Mailbox()
        with self._lock:
            if len(self._mailboxes) >= self._max_subscribers:
                raise LimitExceededError(f"It has {self._max_subscribers} subscribers.")
            self._mailboxes[mailbox] = options
            if self._ending:
                mailbox.end(self._ending)
        try:
            yield mailbox
        finally:
            with self._lock:
                del self._mailboxes[mailbox]
                self._started.discard(mailbox)

    def options(self) -> ResultOptions:
        """Return all that any subscriber wants worked out."""
        with self._lock:
            wanted = list(self._mailboxes.values())
        steps = max(map(_steps, wanted), default=0)
        return ResultOptions(
            surface_image=any(each.surface_image for each in wanted),
            parts=any(each.parts for each in wanted),
            hints=any(each.hints for each in wanted),
            intent=Intent(steps) if steps else None,
        )

    def publish(self, result: Result, computed: ResultOptions) -> None:
        """A subscriber that came too late to have its options `computed` starts with the next."""
        with self._lock:
            for mailbox, wanted in self._mailboxes.items():
                if mailbox in self._started or (
                    computed.parts >= wanted.parts
                    and computed.surface_image >= wanted.surface_image
                    and _steps(computed) >= _steps(wanted)
                ):
                    self._started.add(mailbox)
                    mailbox.put(result)

    def encode(self, result: Result, options: ResultOptions) -> bytes:
        with self._encoding:  # Subscribers wake together, and all but the first find it done.
            return self._encode(result, replace(options, intent=None), _steps(options))

    def end(self, error: Exception, *, for_good: bool) -> None:
        """Lift each subscriber's touches, and end its subscription with `error`."""
        with self._lock:
            self._ending = error if for_good else self._ending
            for mailbox in self._mailboxes:
                mailbox.end(error)


def _steps(options: ResultOptions) -> int:
    return options.intent.steps if options.intent else 0


def _encode(result: Result, options: ResultOptions, steps: int) -> bytes:
    def trimmed(hand: Hand) -> Hand:
        forecast = hand.forecast if steps else None
        return replace(
            hand,
            pressure_bins=hand.pressure_bins if options.maps else None,
            parts=hand.parts if options.parts else None,
            forecast=forecast and Forecast(forecast.landmarks[:steps], forecast.contact[:steps]),
        )

    shown = replace(
        result,
        hands=tuple(map(trimmed, result.hands)) if options.hands else (),
        surface_image=result.surface_image if options.surface_image else None,
        hints=result.hints if options.hints else (),
    )
    return pb.SubscribeResponse(result=wire.encode_result(shown)).SerializeToString()
