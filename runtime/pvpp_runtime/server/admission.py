"""Decides which calls are let in, and whose turn it is."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass

import grpc

from pvpp import LimitExceededError
from pvpp_runtime.server.calls import Call

POLL_SECONDS = 0.1

_HANDS_SLOTS = 3  # Enough to decode one frame while the network runs another.
_ALWAYS_QUEUED = 8
_ALWAYS_QUEUED_BEHIND_CAMERA = 3
_LONGEST_QUEUE_SECONDS = 1.0
_CLIENTS_SHARE = 0.15  # Of the time, while the server's own camera drops frames.
_LONGEST_PAUSE_SECONDS = 1.0  # Or a client would take the server for frozen.


@dataclass(frozen=True)
class Limits:
    streams: int = 64
    queue: int = 32
    """Single frames that wait or are being worked on."""
    subscribers: int = 256
    frames_mib: int = 650
    """The memory for clients' frames."""

    @property
    def silent_calls(self) -> int:
        """Calls that arrive together are all silent for a moment, as every subscriber may."""
        return max(self.subscribers, 32)


class CapacityLimit:
    """An amount that calls share. When it runs out, idle calls are ended to make room."""

    def __init__(self, capacity: int, refusal: str) -> None:
        self._capacity, self._refusal = capacity, refusal
        self._lock = threading.RLock()
        self._held: dict[Call, int] = {}

    @property
    def taken(self) -> int:
        with self._lock:
            return sum(self._held.values())

    @contextmanager
    def take(self, call: Call, amount: int = 1) -> Iterator[None]:
        """Raises `LimitExceededError` if there is no room."""
        self._hold(call, amount)
        try:
            yield
        finally:
            with self._lock:
                self._held.pop(call, None)

    def resize(self, call: Call, amount: int) -> None:
        """Change what `call` has taken. Raises `LimitExceededError` if there is no room."""
        with self._lock:
            if call in self._held:
                self._hold(call, amount)

    def _hold(self, call: Call, amount: int) -> None:
        with self._lock:
            held, now = self._held, time.monotonic()
            lacking = self.taken - held.get(call, 0) + amount - self._capacity
            idle = [other for other in held if other.idle_at <= now and other is not call]
            if sum(held[other] for other in idle) < lacking:
                raise LimitExceededError(self._refusal)
            for other in sorted(idle, key=lambda other: (-held[other], other.idle_at)):
                if lacking > 0:
                    lacking -= held.pop(other)
                    other.context.cancel()
            held[call] = amount


class WorkSlots:
    """Shares the processor out among clients' frames, after the server's own camera.

    A call that ended while it waited does no work. A new one is refused if the queue is long.
    """

    def __init__(self, camera_is_behind: Callable[[], bool]) -> None:
        self._camera_is_behind = camera_is_behind
        self._hands, self._network = threading.Semaphore(_HANDS_SLOTS), threading.Semaphore(1)
        self._calls: set[Call] = set()
        self._paused_until = 0.0
        self._lock = threading.Lock()

    def for_hands(self, call: Call) -> AbstractContextManager[None]:
        return self._take(self._hands, call)

    def for_network(self, call: Call) -> AbstractContextManager[None]:
        return self._take(self._network, call)

    @contextmanager
    def _take(self, slots: threading.Semaphore, call: Call) -> Iterator[None]:
        room = _ALWAYS_QUEUED_BEHIND_CAMERA if self._camera_is_behind() else _ALWAYS_QUEUED
        crowded = not call.was_served and len(self._calls) >= room
        with call.being_served(), ExitStack() as stack:
            self._calls.add(call)
            stack.callback(self._calls.discard, call)
            if not slots.acquire(timeout=_LONGEST_QUEUE_SECONDS if crowded else None):
                raise LimitExceededError(
                    f"Frames would wait for over {_LONGEST_QUEUE_SECONDS:g} s. Send fewer, or add "
                    "a replica."
                )
            stack.callback(slots.release)
            while call.context.is_active() and (pause := self._paused_until - time.monotonic()) > 0:
                time.sleep(min(pause, POLL_SECONDS))
            if not call.context.is_active():
                raise grpc.RpcError  # As gRPC does itself, when reading from a call that has ended.
            stack.callback(self._make_way_for_camera, time.monotonic())
            yield

    def _make_way_for_camera(self, started: float) -> None:
        if self._camera_is_behind():
            with self._lock:
                now = time.monotonic()
                pause = min((now - started) * (1 / _CLIENTS_SHARE - 1), _LONGEST_PAUSE_SECONDS)
                self._paused_until = max(self._paused_until, now + pause)
