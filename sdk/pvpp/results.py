"""What an estimator returns.

Positions are in pixels of the upright frame, from its top left corner. The centre of the first
pixel is (0.5, 0.5).
"""

from __future__ import annotations

from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, NamedTuple, TypeAlias, get_args

import numpy as np
from numpy.typing import NDArray

from pvpp.alerts import Alert
from pvpp.errors import PvppError
from pvpp.forecast import Forecast
from pvpp.paper import BIN_PRESSURE_KPA, CROP_SIZE
from pvpp.parts import HandParts

Side = Literal["left", "right"]
Finger = Literal["thumb", "index", "middle", "ring", "pinky"]
Phase = Literal["down", "move", "up"]
FINGERS: tuple[Finger, ...] = get_args(Finger)

Points: TypeAlias = "NDArray[np.floating[Any]]"
"""N×2 positions."""


class Box(NamedTuple):
    """The pixels x0 ≤ x < x1, y0 ≤ y < y1 of a frame."""

    x0: int
    y0: int
    x1: int
    y1: int

    @property
    def width(self) -> int:
        return self.x1 - self.x0

    @property
    def height(self) -> int:
        return self.y1 - self.y0


@dataclass(frozen=True)
class Contact:
    """The probability that each finger is in contact, and that the force is high.

    `high_force` is None for weights that were trained without force labels.
    """

    thumb: float
    index: float
    middle: float
    ring: float
    pinky: float
    high_force: float | None = None


@dataclass(frozen=True)
class Peak:
    """A finger's centre of pressure, and the highest pressure under it.

    `finger` is None from `estimate_crop`, which has no landmarks to name it by. The values in
    millimetres and newtons are None without a surface.
    """

    x: float
    y: float
    pressure_kpa: float
    finger: Finger | None
    x_mm: float | None = None
    y_mm: float | None = None
    area_mm2: float | None = None
    force_n: float | None = None


@dataclass(frozen=True)
class Touch:
    """A finger's peak, followed over time, debounced and smoothed.

    The values in millimetres and newtons are None without a surface. An "up" repeats the last.
    """

    id: int
    """Stays the same from "down" to "up", as do `hand_id` and `finger`."""
    hand_id: int
    finger: Finger
    phase: Phase
    x: float
    y: float
    pressure_kpa: float
    x_mm: float | None = None
    y_mm: float | None = None
    area_mm2: float | None = None
    force_n: float | None = None


@dataclass(frozen=True)
class Hint:
    """A finger that is likely to land within 267 ms. It is no touch, and may not come.

    Its place is the fingertip's, as foreseen. The millimetres are None without a surface.
    """

    hand_id: int
    finger: Finger
    probability: float
    in_ms: float
    x: float
    y: float
    x_mm: float | None = None
    y_mm: float | None = None


@dataclass(frozen=True)
class StageTimes:
    """Where a frame's time went. For a server's own camera, the wait counts from its capture."""

    wait_ms: float
    hands_ms: float
    network_ms: float
    touches_ms: float


@dataclass(frozen=True, eq=False)
class SurfaceImage:
    """The pressure on the whole surface from straight above, in square cells of `cell_mm`."""

    cell_mm: float
    pressure_bins: NDArray[np.uint8] = field(repr=False)

    @cached_property
    def pressure_kpa(self) -> NDArray[np.float32]:
        return BIN_PRESSURE_KPA[self.pressure_bins]


@dataclass(frozen=True, eq=False)
class Hand:
    """One hand in one frame."""

    id: int
    """Stays the same while a stream tracks this hand, and is never given to another in it."""
    side: Side
    box: Box
    """The crop that the network saw."""
    landmarks: NDArray[np.float32] = field(repr=False)
    """MediaPipe's 21 landmarks as x, y, wrist first. They can lie outside the frame."""
    contact: Contact
    peaks: tuple[Peak, ...]
    """At most one for each finger, thumb first."""
    pressure_bins: NDArray[np.uint8] | None = field(repr=False)
    """The 448×448 map as the network's bins, 0 to 8. None if maps were declined."""
    parts: HandParts | None = None
    """Given if it was asked for."""
    forecast: Forecast | None = None
    """Given if it was asked for."""

    @cached_property
    def pressure_kpa(self) -> NDArray[np.float32] | None:
        """The 448×448 map, stretched over `box`. None if maps were declined."""
        return None if self.pressure_bins is None else BIN_PRESSURE_KPA[self.pressure_bins]

    @property
    def pressing(self) -> tuple[bool, ...]:
        """Whether each finger has a peak, thumb first."""
        return tuple(any(peak.finger == finger for peak in self.peaks) for finger in FINGERS)

    def to_dict(self) -> dict[str, Any]:
        """Return all but the map, as values that JSON can hold."""
        return {
            "id": self.id,
            "side": self.side,
            "box": list(self.box),
            "landmarks": self.landmarks.tolist(),
            "contact": asdict(self.contact),
            "peaks": [asdict(peak) for peak in self.peaks],
            "parts": self.parts.to_dict() if self.parts else None,
            "forecast": self.forecast.to_dict() if self.forecast else None,
        }


@dataclass(frozen=True, eq=False)
class Result:
    """What was found in one frame of `width` × `height` pixels."""

    frame_number: int
    """The frame's place in its stream, from 0."""
    capture_time_ns: int
    width: int
    height: int
    hands: tuple[Hand, ...]
    """At most two, by rising id."""
    touches: tuple[Touch, ...] = ()
    """In a stream: every touch that is open, and those that lift now, by rising id."""
    dropped_frames: int = 0
    """How many of a camera's frames were passed over since the result before."""
    end_of_stream: bool = False
    """Whether this has no frame of its own, and only lifts the touches that were open."""
    stage_times: StageTimes | None = None
    """Given for a server's own camera, and in a stream that asks for it."""
    surface_image: SurfaceImage | None = None
    """Given if it was asked for."""
    hints: tuple[Hint, ...] = ()
    """If they were asked for: each finger that is newly seen to be about to land."""
    surface_width_mm: float | None = None
    surface_height_mm: float | None = None
    """Of the surface that these millimetres are on, which a recalibration can change."""
    alerts: tuple[Alert, ...] = ()
    """What is wrong with the view now. `pvpp.REMEDIES` says what to do about each."""

    def without_frame(self, touches: tuple[Touch, ...] = ()) -> Result:
        """Return an `end_of_stream` result to follow this one."""
        return Result(
            self.frame_number,
            self.capture_time_ns,
            self.width,
            self.height,
            hands=(),
            touches=touches,
            end_of_stream=True,
            surface_width_mm=self.surface_width_mm,
            surface_height_mm=self.surface_height_mm,
        )

    def without_maps(self) -> Result:
        hands = tuple(replace(hand, pressure_bins=None) for hand in self.hands)
        return replace(self, hands=hands, surface_image=None)

    def pressure_image(self) -> NDArray[np.float32]:
        """Return all hands' pressure in kPa, height × width. Where boxes overlap, the higher wins.

        Raises:
            PvppError: maps were declined.
        """
        image = np.zeros((self.height, self.width), np.float32)
        for hand in self.hands:
            if hand.pressure_kpa is None:
                raise PvppError("This result has no pressure maps. Ask for it with maps=True.")
            box = hand.box
            stretched = hand.pressure_kpa[_nearest_cells(box.height)][:, _nearest_cells(box.width)]
            window = image[box.y0 : box.y1, box.x0 : box.x1]
            np.maximum(window, stretched, out=window)
        return image

    def to_dict(self) -> dict[str, Any]:
        """Return all but the maps, as values that JSON can hold."""
        return {name: value for name, value in vars(self).items() if name != "surface_image"} | {
            "hands": [hand.to_dict() for hand in self.hands],
            "touches": [asdict(touch) for touch in self.touches],
            "hints": [asdict(hint) for hint in self.hints],
            "alerts": list(self.alerts),
            "stage_times": asdict(self.stage_times) if self.stage_times else None,
        }


@dataclass(frozen=True, eq=False)
class CropResult:
    """The network's answer for a picture that is already cropped to one hand."""

    contact: Contact
    peaks: tuple[Peak, ...]
    """One for each patch of contact, in the picture's pixels, the most forceful first."""
    pressure_bins: NDArray[np.uint8] = field(repr=False)

    @cached_property
    def pressure_kpa(self) -> NDArray[np.float32]:
        """The 448×448 map, stretched over the picture."""
        return BIN_PRESSURE_KPA[self.pressure_bins]


@dataclass(frozen=True)
class Info:
    """What an estimator runs."""

    version: str
    backend: str
    precision: str
    device: str
    weights: str
    """The word "paper" or "demo", or the file name of the checkpoint."""
    weights_sha256: str
    weights_notice: str
    """Says if the weights are distilled, or trained on simulation. Show it beside results."""
    max_frame_pixels: int
    source: str | None = None
    """A server's own camera."""
    surface_width_mm: float | None = None
    surface_height_mm: float | None = None
    forecaster: str | None = None
    """The word "demo", or its file's name. None if the bundle has no forecaster."""
    forecaster_notice: str = ""
    """Says if the forecaster was trained on simulation. Show it beside forecasts and hints."""


def _nearest_cells(pixels: int) -> NDArray[np.intp]:
    return ((np.arange(pixels) + 0.5) * CROP_SIZE / pixels).astype(np.intp)
