"""Converts between results and the messages of proto/pvpp/v1, in both directions."""

from collections.abc import Iterable
from functools import cache
from typing import Any, TypeVar, get_args

import numpy as np
from google.protobuf.message import Message
from numpy.typing import NDArray

from pvpp.errors import ServerError
from pvpp.forecast import Forecast
from pvpp.frame import (
    MAX_FRAME_PIXELS,
)
from pvpp.paper import BIN_PRESSURE_KPA, CROP_SIZE
from pvpp.parts import PARTS, HandParts
from pvpp.results import (
    FINGERS,
    Box,
    Contact,
    CropResult,
    Hand,
    Hint,
    Info,
    Peak,
    Phase,
    Result,
    StageTimes,
    SurfaceImage,
    Touch,
)
from pvpp.v1 import pressure_pb2 as pb

_Value = TypeVar("_Value")

_MAX_HANDS = 64  # A few bytes of runs unpack to a whole map.

# For each field that is an enum: its values as we name them, in the order of their codes.
_NAMES: dict[str, tuple[str | None, ...]] = {
    "finger": (None, *FINGERS),
    "phase": (None, *get_args(Phase)),
}


def encode_map(bins: NDArray[np.uint8]) -> pb.PressureMap:
    flat = bins.ravel()
    starts = np.concatenate([[0], np.flatnonzero(flat[1:] != flat[:-1]) + 1])
    lengths = np.diff(starts, append=flat.size)
    return pb.PressureMap(run_bins=flat[starts].tobytes(), run_lengths=lengths.tolist())


def decode_map(
    message: pb.PressureMap, height: int = CROP_SIZE, width: int = CROP_SIZE
) -> NDArray[np.uint8]:
    """Raises `ServerError` if the runs don't make a map of that size, of valid bins."""
    bins = np.frombuffer(message.run_bins, np.uint8)
    lengths = np.array(message.run_lengths[:], np.int64)
    whole = len(bins) == len(lengths) and 0 < lengths.sum() == height * width <= MAX_FRAME_PIXELS
    if not whole or bins.max() >= len(BIN_PRESSURE_KPA):
        raise ServerError("The server sent a malformed pressure map.")
    return bins.repeat(lengths).reshape(height, width)


def encode_result(result: Result) -> pb.Result:
    times, image = result.stage_times, result.surface_image
    parts: dict[str, Any] = {
        "hands": map(_encode_hand, result.hands),
        "touches": map(_encode, result.touches),
        "hints": map(_encode, result.hints),
        "stage_times": vars(times) if times else None,
        "surface_image": _encode_surface_image(image) if image else None,
    }
    return pb.Result(**vars(result) | parts)


def decode_result(message: pb.Result) -> Result:
    """Raises `ServerError` if the message doesn't hold what the contract promises."""
    too_large = message.width * message.height > MAX_FRAME_PIXELS or len(message.hands) > _MAX_HANDS
    named = all(
        0 < t.finger <= len(FINGERS) and pb.PHASE_DOWN <= t.phase <= pb.PHASE_UP
        for t in message.touches
    )
    if too_large or not named or not all(_is_whole(hand, message) for hand in message.hands):
        raise ServerError("The server sent a malformed result.")
    timed, pictured = message.HasField("stage_times"), message.HasField("surface_image")
    return _decode(
        Result,
        message,
        hands=tuple(map(_decode_hand, message.hands)),
        touches=_decode_all(Touch, message.touches),
        hints=_decode_all(Hint, message.hints),
        alerts=tuple(message.alerts),
        stage_times=_decode(StageTimes, message.stage_times) if timed else None,
        surface_image=_decode_surface_image(message.surface_image) if pictured else None,
    )


def encode_crop_result(result: CropResult) -> pb.EstimateCropResponse:
    return pb.EstimateCropResponse(
        pressure_map=encode_map(result.pressure_bins),
        contact=pb.Contact(**vars(result.contact)),
        peaks=map(_encode, result.peaks),
    )


def decode_crop_result(message: pb.EstimateCropResponse) -> CropResult:
    return CropResult(
        contact=_decode(Contact, message.contact),
        peaks=_decode_all(Peak, message.peaks),
        pressure_bins=decode_map(message.pressure_map),
    )


def encode_info(info: Info) -> pb.Info:
    return pb.Info(**vars(info))


def decode_info(message: pb.Info) -> Info:
    return _decode(Info, message)


def _encode_hand(hand: Hand) -> pb.Hand:
    return pb.Hand(
        id=hand.id,
        side=f"SIDE_{hand.side.upper()}",
        box=pb.Box(**hand.box._asdict()),
        landmarks=[pb.Point(x=x, y=y) for x, y in hand.landmarks.tolist()],
        pressure_map=None if hand.pressure_bins is None else encode_map(hand.pressure_bins),
        contact=pb.Contact(**vars(hand.contact)),
        peaks=map(_encode, hand.peaks),
        parts={k: v.tobytes() for k, v in vars(hand.parts).items()} if hand.parts else None,
        forecast={k: v.ravel().tolist() for k, v in vars(hand.forecast).items()}
        if hand.forecast
        else None,
    )


def _is_whole(hand: pb.Hand, result: pb.Result) -> bool:
    box, forecast = hand.box, hand.forecast
    steps, rest = divmod(len(forecast.contact), len(FINGERS))
    return (
        0 <= box.x0 < box.x1 <= result.width
        and 0 <= box.y0 < box.y1 <= result.height
        and len(hand.landmarks) == 21
        and (len(forecast.landmarks), rest) == (42 * steps, 0)
        and (not hand.HasField("parts") or len(hand.parts.part_bins) == len(PARTS))
    )


def _decode_hand(message: pb.Hand) -> Hand:
    box, has_map = message.box, message.HasField("pressure_map")
    return Hand(
        id=message.id,
        side="left" if message.side == pb.SIDE_LEFT else "right",
        box=Box(box.x0, box.y0, box.x1, box.y1),
        landmarks=np.array([(point.x, point.y) for point in message.landmarks], np.float32),
        contact=_decode(Contact, message.contact),
        peaks=_decode_all(Peak, message.peaks),
        pressure_bins=decode_map(message.pressure_map) if has_map else None,
        parts=_decode_parts(message.parts) if message.HasField("parts") else None,
        forecast=_decode_forecast(message.forecast) if message.HasField("forecast") else None,
    )


def _decode_parts(message: pb.HandParts) -> HandParts:
    return HandParts(
        *(np.frombuffer(b, np.uint8) for b in (message.part_bins, message.vertex_bins))
    )


def _decode_forecast(message: pb.Forecast) -> Forecast:
    landmarks, contact = (np.array(v[:], np.float32) for v in (message.landmarks, message.contact))
    return Forecast(landmarks.reshape(-1, 21, 2), contact.reshape(-1, len(FINGERS)))


def _encode_surface_image(image: SurfaceImage) -> pb.SurfaceImage:
    height, width = image.pressure_bins.shape
    runs = encode_map(image.pressure_bins)
    return pb.SurfaceImage(width=width, height=height, cell_mm=image.cell_mm, pressure_map=runs)


def _decode_surface_image(message: pb.SurfaceImage) -> SurfaceImage:
    bins = decode_map(message.pressure_map, message.height, message.width)
    return SurfaceImage(message.cell_mm, bins)


def _encode(value: Peak | Touch | Hint) -> dict[str, Any]:
    return {k: _NAMES[k].index(v) if k in _NAMES else v for k, v in vars(value).items()}


def _decode_all(kind: type[_Value], messages: Iterable[Message]) -> tuple[_Value, ...]:
    return tuple(_decode(kind, message) for message in messages)


def _decode(kind: type[_Value], message: Message, **converted: object) -> _Value:
    """Make a dataclass from the fields of the same names. An absent optional one is None."""
    for name, optional in _fields(message.DESCRIPTOR):
        if name not in converted:
            absent = optional and not message.HasField(name)
            value: Any = None if absent else getattr(message, name)
            converted[name] = dict(enumerate(_NAMES[name])).get(value) if name in _NAMES else value
    return kind(**converted)


@cache
def _fields(descriptor: Any) -> list[tuple[str, bool]]:
    return [(field.name, field.has_presence) for field in descriptor.fields]
