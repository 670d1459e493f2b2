"""Hands raw pixels to a server on the same Linux machine in memory that both can see.

gRPC would copy them seven times. The memory is a file without a path, so nothing is left behind
when a client dies. Only a process that may look into the client's can open it.
"""

from __future__ import annotations

import mmap
import os
import secrets
import weakref
from collections.abc import Callable
from contextlib import ExitStack
from functools import lru_cache
from pathlib import Path

import numpy as np

from pvpp.errors import ServerError
from pvpp.v1 import pressure_pb2 as pb

AVAILABLE = hasattr(os, "memfd_create")

if AVAILABLE:
    import fcntl


Opener = Callable[[int, int, str], mmap.mmap]


class NotSharedError(ServerError):
    """The server can't open a client's memory. The client then sends the pixels themselves."""


class SharedBuffer:
    """A client's end: `size` bytes, and the `address` at which a server finds them."""

    def __init__(self, size: int) -> None:
        name = secrets.token_hex(16)
        descriptor = os.memfd_create(f"pvpp-{name}", os.MFD_CLOEXEC | os.MFD_ALLOW_SEALING)
        weakref.finalize(self, os.close, descriptor)
        os.ftruncate(descriptor, size)
        fcntl.fcntl(descriptor, fcntl.F_ADD_SEALS, fcntl.F_SEAL_SHRINK)
        self.bytes = np.frombuffer(mmap.mmap(descriptor, size), np.uint8)
        self.address = pb.SharedMemory(
            process_id=os.getpid(), file_descriptor=descriptor, name=name
        )


def open_shared(process_id: int, descriptor: int, name: str) -> mmap.mmap:
    """Return a server's end. Raises `NotSharedError` for all but a `SharedBuffer`."""
    refusal = NotSharedError("The shared memory can't be opened. Send the pixels in raw.data.")
    if not AVAILABLE:
        raise refusal
    try:
        with ExitStack() as stack:
            # O_PATH pins the file without opening it, which for a device could do anything.
            pinned = os.open(f"/proc/{process_id}/fd/{descriptor}", os.O_PATH)
            stack.callback(os.close, pinned)
            path = Path(f"/proc/self/fd/{pinned}")
            # The name is a secret, so no client can ask for another's frames.
            if str(path.readlink()) != f"/memfd:pvpp-{name} (deleted)":
                raise refusal
            file = stack.enter_context(path.open("rb", buffering=0))
            # Reading memory that its owner has cut short would kill this process.
            if not fcntl.fcntl(file, fcntl.F_GET_SEALS) & fcntl.F_SEAL_SHRINK:
                raise refusal
            return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    except (OSError, ValueError) as error:
        raise refusal from error


def stream_opener() -> Opener:
    """Return `open_shared` for one stream, which sends the same few buffers again and again."""
    return lru_cache(maxsize=3)(open_shared)
