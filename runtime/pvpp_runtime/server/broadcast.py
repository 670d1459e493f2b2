"""Hands each live result to every subscriber, encoded once for all that want the same."""

from __future__ import annotations

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import lru_cache

from pvpp import (
    Forecast,
    Frame,
    Hand,
    Intent,
    LimitExceededError,
    Result,
    SourceError,
    UnavailableError,
    wire,
)
from pvpp.asked import Asked
from pvpp.mailbox import Mailbox
from pvpp.v1 import pressure_pb2 as pb
from pvpp_runtime.surface import Surface, require_surface


@dataclass(frozen=True)
class Wants:
    hands: bool
    maps: bool
    surface_image: bool
    parts: bool = False
    forecast_steps: int = 0
    hints: bool = False

    @classmethod
    def of(cls, request: pb.SubscribeRequest) -> Wants:
        steps = request.forecast_steps and Intent(request.forecast_steps).steps
        return cls(
            not request.omit_hands,
            request.maps,
            request.surface_image,
            request.parts,
            steps,
            request.hints,
        )

    def trim(self, hand: Hand) -> Hand:
        forecast, steps = hand.forecast, self.forecast_steps
        return replace(
            hand,
            pressure_bins=hand.pressure_bins if self.maps else None,
            parts=hand.parts if self.parts else None,
            forecast=Forecast(forecast.landmarks[:steps], forecast.contact[:steps])
            if forecast and steps
            else None,
        )


class Broadcast:
    """`source` names the camera, if there is one."""

    def __init__(self, source: str | None, surface: Surface | None, max_subscribers: int) -> None:
        self.source, self._surface, self._max_subscribers = source, surface, max_subscribers
        self.newest: tuple[int, Frame] | None = None
        """The last result's frame, and its number. None while the camera is away."""
        self._lock = threading.Lock()
        self._mailboxes: dict[Mailbox, Wants] = {}
        self._too_late: set[Mailbox] = set()  # The frame under way lacks what these asked for.
        self._ending: Exception | None = None
        self._encoding = threading.Lock()
        self._encode = lru_cache(maxsize=16)(self._encode_anew)

    def __len__(self) -> int:
        return len(self._mailboxes)

    @contextmanager
    def subscription(self, wants: Wants) -> Iterator[Mailbox]:
        """Raises `SourceError`, `LimitExceededError`, or `SurfaceError` for an image of none."""
        if self.source is None:
            raise SourceError("The server has no camera. Start it with --source.")
        if wants.surface_image:
            require_surface(self._surface)
        mailbox = Mailbox()
        with self._lock:
            if len(self._mailboxes) >= self._max_subscribers:
                raise LimitExceededError(f"It has {self._max_subscribers} subscribers.")
            self._mailboxes[mailbox] = wants
            if wants.parts or wants.forecast_steps:
                self._too_late.add(mailbox)
            if self._ending:
                mailbox.end(self._ending)
        try:
            yield mailbox
        finally:
            with self._lock:
                del self._mailboxes[mailbox]
                self._too_late.discard(mailbox)

    def asked(self) -> Asked:
        """Return all that any subscriber wants worked out."""
        with self._lock:
            wanted = set(self._mailboxes.values())
            self._too_late.clear()
        steps = max((wants.forecast_steps for wants in wanted), default=0)
        return Asked(
            parts=any(wants.parts for wants in wanted),
            intent=Intent(steps) if steps else None,
            hints=any(wants.hints for wants in wanted),
        )

    def encode(self, result: Result, wants: Wants) -> bytes:
        with self._encoding:  # Subscribers wake together, and all but the first find it done.
            return self._encode(result, wants)

    def publish(self, result: Result, frame: Frame) -> None:
        with self._lock:
            self.newest = result.frame_number, frame
            for mailbox in self._mailboxes.keys() - self._too_late:
                mailbox.put(result)

    def change_surface(self, surface: Surface | None) -> None:
        """Subscribers are let go, so that each asks for the new surface's size as it returns."""
        with self._lock:
            self._surface = surface
            for mailbox in self._mailboxes:
                mailbox.end(UnavailableError("The surface has changed."))

    def interrupt(self) -> None:
        with self._lock:
            self.newest = None
            for mailbox in self._mailboxes:
                mailbox.interrupt()

    def end(self, error: Exception) -> None:
        with self._lock:
            self._ending = error
            for mailbox in self._mailboxes:
                mailbox.end(error)

    def _encode_anew(self, result: Result, wants: Wants) -> bytes:
        image = None
        has_maps = all(hand.pressure_bins is not None for hand in result.hands)
        if self._surface and wants.surface_image and has_maps:
            image = self._surface.plane(result.width, result.height).top_down(result.hands)
        hands = tuple(map(wants.trim, result.hands)) if wants.hands else ()
        shown = replace(
            result, hands=hands, surface_image=image, hints=result.hints if wants.hints else ()
        )
        return pb.SubscribeResponse(result=wire.encode_result(shown)).SerializeToString()
