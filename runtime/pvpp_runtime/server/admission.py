"""Decides which calls are let in, and whose turn it is."""

from __future__ import annotations

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import grpc

from pvpp import LimitExceededError
from pvpp_runtime.server.calls import Context


@dataclass(frozen=True)
class Limits:
    streams: int = 64
    queue: int = 32
    """Single frames that wait or are being worked on."""
    subscribers: int = 256


class CapacityLimit:
    """A number of places. One more is refused at once, rather than left waiting."""

    def __init__(self, count: int, what: str) -> None:
        self._count, self._what = count, what
        self._lock = threading.Lock()
        self.taken = 0

    @contextmanager
    def take(self) -> Iterator[None]:
        with self._lock:
            if self.taken >= self._count:
                raise LimitExceededError(f"It has {self._count} {self._what}.")
            self.taken += 1
        try:
            yield
        finally:
            with self._lock:
                self.taken -= 1


class WorkSlots:
    """Lets so many calls work at once. One that ended while it waited does no work."""

    def __init__(self, count: int) -> None:
        self._free = threading.Semaphore(count)

    @contextmanager
    def take(self, context: Context) -> Iterator[None]:
        with self._free:
            if not context.is_active():
                raise grpc.RpcError  # As gRPC does itself, when reading from a call that has ended.
            yield
