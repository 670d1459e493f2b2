"""Sends touches as TUIO 2.0 pointers and TUIO 1.1 cursors: OSC bundles over UDP."""

import logging
import math
import socket
import struct
import time
from dataclasses import dataclass
from typing import Literal

from pvpp import Result, Touch
from pvpp.closing import Closing
from pvpp.frame import interval_ns
from pvpp.paper import BIN_PRESSURE_KPA
from pvpp_runtime.server.address import Address

Version = Literal["1.1", "2.0", "both"]
DEFAULT_VERSION: Version = "1.1"
"""What most programs read. Given both versions, one that reads both has each touch twice."""

_log = logging.getLogger(__name__)

_SOURCE = "pvpp"
_FINGER_TYPES = {"index": 1, "middle": 2, "ring": 3, "pinky": 4, "thumb": 5}
_LEFT_HAND_OFFSET = 5
_SECONDS_FROM_1900_TO_1970 = 2_208_988_800
_AT_ONCE = struct.pack(">Q", 1)
_INT32 = 2**31


@dataclass(frozen=True)
class _Pointer:
    """Positions are shares of the surface, as x + iy, and speeds are for a second."""

    type_id: int
    position: complex
    radius: float
    pressure: float
    velocity: complex = 0j
    acceleration: float = 0.0


class TuioSender(Closing):
    """Each bundle holds the whole state, so a lost one is made good by the next."""

    def __init__(self, address: Address, version: Version) -> None:
        self._address, self._version = address, version
        self._socket = socket.socket(address.family, socket.SOCK_DGRAM)
        self._socket.setblocking(False)
        self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_BROADCAST, 1)
        self._fault: str | None = None
        self._pointers: dict[int, _Pointer] = {}
        self._frame = 0
        self._time_ns: int | None = None
        self._size = (0, 0)

    def send(self, result: Result) -> None:
        if result.end_of_stream:
            self._lift()
            return
        seconds = interval_ns(self._time_ns, result.capture_time_ns) / 1e9
        self._time_ns = result.capture_time_ns
        size = result.surface_width_mm or result.width, result.surface_height_mm or result.height
        self._size = round(size[0]), round(size[1])
        self._pointers = {
            touch.id % _INT32: self._pointer(touch, result, size, seconds)
            for touch in result.touches
            if touch.phase != "up"
        }
        self._send_state()

    def _lift(self) -> None:
        self._pointers = {}
        for _ in range(3):  # No bundle may follow for long, and UDP can lose one.
            self._send_state()

    def close(self) -> None:
        self._lift()
        self._socket.close()

    def _pointer(
        self, touch: Touch, result: Result, size: tuple[float, float], seconds: float
    ) -> _Pointer:
        x = touch.x if touch.x_mm is None else touch.x_mm
        y = touch.y if touch.y_mm is None else touch.y_mm
        position = complex(x / size[0], y / size[1])
        radius = math.sqrt((touch.area_mm2 or 0) / math.pi) / size[1]
        pressure = touch.pressure_kpa / float(BIN_PRESSURE_KPA[-1])
        if not (last := self._pointers.get(touch.id % _INT32)):
            left = any(hand.id == touch.hand_id and hand.side == "left" for hand in result.hands)
            type_id = _FINGER_TYPES[touch.finger] + _LEFT_HAND_OFFSET * left
            return _Pointer(type_id, position, radius, pressure)
        velocity = (position - last.position) / seconds
        acceleration = (abs(velocity) - abs(last.velocity)) / seconds
        return _Pointer(last.type_id, position, radius, pressure, velocity, acceleration)

    def _send_state(self) -> None:
        self._frame = self._frame % (_INT32 - 1) + 1
        for version, messages in (("2.0", self._tuio_2), ("1.1", self._tuio_1)):
            if self._version in (version, "both"):
                sized = (struct.pack(">i", len(message)) + message for message in messages())
                self._send_bundle(b"".join([_text("#bundle"), _AT_ONCE, *sized]))

    def _send_bundle(self, bundle: bytes) -> None:
        try:
            self._socket.sendto(bundle, (self._address.host, self._address.port))
            self._fault = None
        except OSError as error:  # A network may come up later than the server.
            if error.strerror != self._fault:
                _log.warning("TUIO can't be sent to %s: %s.", self._address, error.strerror)
            self._fault = error.strerror

    def _tuio_2(self) -> list[bytes]:
        now = round((time.time() + _SECONDS_FROM_1900_TO_1970) * 2**32) % 2**64
        width, height = self._size
        return [
            _message("/tuio2/frm", "itis", self._frame, now, width << 16 | height, _SOURCE),
            *(
                _message(
                    "/tuio2/ptr",
                    "iiiffffff",
                    *(session, each.type_id, 0, each.position.real, each.position.imag),
                    *(0, 0, each.radius, each.pressure),  # No angle, and no shear.
                )
                for session, each in self._pointers.items()
            ),
            _message("/tuio2/alv", "i" * len(self._pointers), *self._pointers),
        ]

    def _tuio_1(self) -> list[bytes]:
        cursor = "/tuio/2Dcur"
        return [
            _message(cursor, "ss", "source", _SOURCE),
            _message(cursor, "s" + "i" * len(self._pointers), "alive", *self._pointers),
            *(
                _message(
                    cursor,
                    "sifffff",
                    *("set", session, each.position.real, each.position.imag),
                    *(each.velocity.real, each.velocity.imag, each.acceleration),
                )
                for session, each in self._pointers.items()
            ),
            _message(cursor, "si", "fseq", self._frame),
        ]


def _message(address: str, types: str, *values: str | float) -> bytes:
    """python-osc can't write the time tag, "t", that a TUIO 2.0 frame starts with."""
    packed = (
        _text(value) if isinstance(value, str) else struct.pack(f">{tag.replace('t', 'Q')}", value)
        for tag, value in zip(types, values, strict=True)
    )
    return b"".join([_text(address), _text(f",{types}"), *packed])


def _text(text: str) -> bytes:
    return text.encode() + bytes(4 - len(text) % 4)
