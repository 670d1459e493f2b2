"""Converts between frames with their options, and requests, in both directions."""

from __future__ import annotations

import re
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from pvpp.errors import InvalidFrameError
from pvpp.forecast import ACTIONS, Intent
from pvpp.frame import MAX_FRAME_BYTES, DeviceImage, Frame, check_size, require_frame
from pvpp.options import ResultOptions
from pvpp.v1 import pressure_pb2 as pb

FrameRequest: TypeAlias = "pb.EstimateRequest | pb.EstimateStreamRequest"

_PATH_TO_PIXELS = (
    pb.RawImage.DATA_FIELD_NUMBER,
    pb.Frame.RAW_FIELD_NUMBER,
    pb.EstimateRequest.FRAME_FIELD_NUMBER,  # The same in each request that has a frame.
)
_PIXELS_HEADER = re.compile(rb"(?:.([\x80-\xff]{0,4}[\x00-\x7f])){3}", re.DOTALL)
"""Three tags, each with its length as a varint."""


def frame_request(
    kind: type[FrameRequest], frame: Frame, options: ResultOptions, surface: bool | bytes = True
) -> bytes:
    """Raises `InvalidFrameError` if `frame` can't be sent."""
    request = kind(
        omit_maps=not options.maps,
        surface_image=options.surface_image,
        parts=options.parts,
        omit_surface=surface is not True,
    )
    if isinstance(surface, bytes):
        request.surface_file = (
            surface or b" "
        )  # Empty, it would count as absent, and not as damaged.
    if isinstance(request, pb.EstimateStreamRequest):
        request.hints, request.stage_times = options.hints, options.stage_times
        if options.intent:
            request.forecast.CopyFrom(_encode_intent(options.intent))
    return _with_frame(request, frame)


def crop_request(frame: Frame) -> bytes:
    return _with_frame(pb.EstimateCropRequest(), frame)


def subscribe_request(options: ResultOptions) -> bytes:
    intent = options.intent
    if intent and (intent.action or intent.target is not None or intent.goal is not None):
        raise InvalidFrameError("Subscribers share one forecast, so their intent has only steps.")
    return pb.SubscribeRequest(
        omit_hands=not options.hands,
        maps=options.maps,
        surface_image=options.surface_image,
        parts=options.parts,
        forecast_steps=intent.steps if intent else 0,
        hints=options.hints,
    ).SerializeToString()


def decode_options(request: FrameRequest | pb.SubscribeRequest) -> ResultOptions:
    """Raises `InvalidFrameError` for an intent that can't be followed."""
    extras = request.surface_image, request.parts
    if isinstance(request, pb.SubscribeRequest):
        intent = Intent(request.forecast_steps) if request.forecast_steps else None
        return ResultOptions(
            request.maps, *extras, request.hints, True, intent, not request.omit_hands
        )
    if isinstance(request, pb.EstimateRequest):
        return ResultOptions(not request.omit_maps, *extras)
    intent = _decode_intent(request.forecast) if request.HasField("forecast") else None
    return ResultOptions(not request.omit_maps, *extras, request.hints, request.stage_times, intent)


def _with_frame(request: FrameRequest | pb.EstimateCropRequest, frame: Frame) -> bytes:
    content, message = require_frame(frame).content, request.frame
    if frame.capture_time_ns is not None:
        message.capture_time_ns = frame.capture_time_ns
    if isinstance(content, bytes):
        message.encoded = content
        return request.SerializeToString()
    if isinstance(content, DeviceImage):
        raise InvalidFrameError(
            "A frame on the GPU can't be sent to a server. Copy it to a numpy array, or run the "
            "bundle in this process with pvpp_runtime.load."
        )
    if content.pixels.nbytes > MAX_FRAME_BYTES:
        raise InvalidFrameError(
            f"A raw frame of {content.width}×{content.height} is over the limit of "
            f"{MAX_FRAME_BYTES >> 20} MiB for a server. Send it as a JPEG, or scale it down."
        )
    raw = message.raw
    raw.width, raw.height = content.width, content.height
    raw.format = pb.PIXEL_FORMAT_RGB if content.order == "rgb" else pb.PIXEL_FORMAT_BGR
    # protobuf would copy the pixels four times, which at 4K takes as long as the network does.
    # A parser merges messages that follow each other, so they go ahead as one of their own.
    pixels = np.ascontiguousarray(content.pixels).data
    return b"".join([_pixels_header(pixels.nbytes), pixels, request.SerializeToString()])


def split_pixels(data: bytes) -> tuple[bytes, memoryview | None]:
    """Return a request without the pixels that our client puts ahead of it, and those, uncopied.

    Any other client's request comes back whole.
    """
    if header := _PIXELS_HEADER.match(data):
        length = sum((byte & 0x7F) << 7 * place for place, byte in enumerate(header[1]))
        end = header.end() + length
        if header[0] == _pixels_header(length) and end < len(data):
            return data[end:], memoryview(data)[header.end() : end]
    return data, None


def _pixels_header(length: int) -> bytes:
    header = b""
    for field in _PATH_TO_PIXELS:
        header = _field_header(field, len(header) + length) + header
    return header


def _field_header(number: int, length: int) -> bytes:
    """Return the tag and the varint length that start a field of bytes, or an inner message."""
    header = [number << 3 | 2]
    while length >= 0x80:
        header.append(length & 0x7F | 0x80)
        length >>= 7
    return bytes([*header, length])


def decode_frame(message: pb.Frame, split_off: memoryview | None = None) -> Frame:
    """Raises `InvalidFrameError` if the message doesn't describe a picture.

    `split_off` is what `split_pixels` took out of it.
    """
    time_ns = message.capture_time_ns if message.HasField("capture_time_ns") else None
    if message.HasField("encoded"):
        return Frame.encoded(message.encoded, capture_time_ns=time_ns)
    if not message.HasField("raw"):
        raise InvalidFrameError("The frame is empty: set frame.raw or frame.encoded.")
    raw = message.raw
    check_size(raw.width, raw.height)
    data = raw.data or split_off or b""
    if len(data) != raw.width * raw.height * 3:
        raise InvalidFrameError(
            f"A raw frame of {raw.width}×{raw.height} takes {raw.width * raw.height * 3} bytes, "
            f"but this one has {len(data)}."
        )
    if raw.format not in (pb.PIXEL_FORMAT_RGB, pb.PIXEL_FORMAT_BGR):
        raise InvalidFrameError("Set a raw frame's format to PIXEL_FORMAT_RGB or PIXEL_FORMAT_BGR.")
    wrap = Frame.rgb if raw.format == pb.PIXEL_FORMAT_RGB else Frame.bgr
    pixels = np.frombuffer(data, np.uint8).reshape(raw.height, raw.width, 3)
    return wrap(pixels, capture_time_ns=time_ns)


def _encode_intent(intent: Intent) -> pb.Intent:
    def points(values: ArrayLike | None) -> list[pb.Point]:
        pairs = [] if values is None else np.reshape(values, (-1, 2)).tolist()
        return [pb.Point(x=x, y=y) for x, y in pairs]

    action = f"ACTION_{intent.action or 'unspecified'}".upper()
    target = next(iter(points(intent.target)), None)
    return pb.Intent(steps=intent.steps, action=action, target=target, goal=points(intent.goal))


def _decode_intent(message: pb.Intent) -> Intent:
    return Intent(
        message.steps,
        dict(enumerate(ACTIONS, 1)).get(message.action),
        (message.target.x, message.target.y) if message.HasField("target") else None,
        [(point.x, point.y) for point in message.goal[:22]] or None,
    )
