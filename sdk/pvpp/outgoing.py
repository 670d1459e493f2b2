"""A client's requests, from when a frame is handed over until the server has answered it."""

from __future__ import annotations

import threading
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, replace

from pvpp import wire
from pvpp.frame import MAX_FRAME_BYTES, Frame, Image, require_frame
from pvpp.sharing import SharedBuffer

_SPARE_BUFFERS = 4


@dataclass(frozen=True)
class Outgoing:
    """A request with a copy of its frame, so the caller may write over the original."""

    data: bytes
    _pack_plainly: Callable[[], Outgoing] | None = None
    answered: Callable[[], None] = lambda: None
    """Frees any shared memory for another frame."""

    @property
    def is_shared(self) -> bool:
        return self._pack_plainly is not None

    def unshared(self) -> Outgoing:
        """Return the request with its pixels inside. Its packer shares no more."""
        return self._pack_plainly() if self._pack_plainly else self


class Packer:
    """Makes requests. With `sharing`, it tries shared memory until a server refuses it."""

    def __init__(self, sharing: bool) -> None:
        self.sharing = sharing
        self._lock = threading.Lock()
        self._spare: deque[SharedBuffer] = deque(maxlen=_SPARE_BUFFERS)

    def pack(self, request: wire.FrameRequest, frame: Frame, share: bool = True) -> Outgoing:
        """`request` has no frame yet. Raises `InvalidFrameError` if `frame` can't be sent."""
        image = require_frame(frame).content
        share = share and self.sharing
        if not (share and isinstance(image, Image) and image.pixels.nbytes <= MAX_FRAME_BYTES):
            return Outgoing(wire.serialize_request(request, frame))
        try:
            buffer = self._take(image.pixels.nbytes)
        except OSError:  # Out of descriptors, or in a sandbox.
            return self.pack(request, frame, share=False)
        pixels = buffer.bytes.reshape(image.pixels.shape)
        pixels[:] = image.pixels
        copy = replace(frame, content=replace(image, pixels=pixels))

        def pack_plainly() -> Outgoing:
            self.close()
            request.ClearField("frame")
            return self.pack(request, copy)

        data = wire.serialize_request(request, copy, buffer.address)
        return Outgoing(data, pack_plainly, lambda: self._give_back(buffer))

    def close(self) -> None:
        """Stop sharing, and free the spare memory."""
        with self._lock:
            self.sharing = False
            self._spare.clear()

    def _take(self, size: int) -> SharedBuffer:
        with self._lock:
            if spare := next((each for each in self._spare if each.bytes.size == size), None):
                self._spare.remove(spare)
        return spare or SharedBuffer(size)

    def _give_back(self, buffer: SharedBuffer) -> None:
        with self._lock:
            if self.sharing:
                self._spare.append(buffer)
