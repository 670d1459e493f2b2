"""A surface file: the geometry, and the camera and settings that it holds for."""

from __future__ import annotations

import base64
import difflib
import os
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Final, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from pvpp import Hint, Peak, Result, SurfaceError
from pvpp.frame import MAX_FRAME_SIDE, Image
from pvpp.options import MAX_SURFACE_BYTES
from pvpp.results import Points
from pvpp_runtime.storage.files import write_whole
from pvpp_runtime.storage.json_files import JsonFormat
from pvpp_runtime.surface.plane import UNIT_SQUARE, Lens, Plane
from pvpp_runtime.surface.view import MAX_FEATURES, View, thumbnail

FORMAT: Final = "pvpp-surface"
FORMAT_VERSION = 1
MIN_SIDE_MM, MAX_SIDE_MM = 10, 10_000

MAX_OFFSET_MM = 25

_SHAPE_TOLERANCE = 0.005
_TYPED_KEYS = ("sensitivity", "offset_mm", "camera_is_fixed")

_Number = Annotated[float, Field(gt=-1e9, lt=1e9)]
_Row = tuple[_Number, _Number, _Number]
_Side = Annotated[float, Field(ge=1, le=MAX_SIDE_MM)]
_Pixels = Annotated[int, Field(gt=0, le=MAX_FRAME_SIDE)]
_Offset = Annotated[float, Field(ge=-MAX_OFFSET_MM, le=MAX_OFFSET_MM)]
_UNLESS_NONE = Field(exclude_if=lambda value: value is None)


class _Record(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


class CameraRecord(_Record):
    name: str
    device: str | None
    """What tells it from the machine's other cameras, where that is known."""
    width: _Pixels
    height: _Pixels
    """Of its frames, after mirror and rotation."""
    mirror: bool
    rotate: int
    focus: float | None
    exposure: float | None


class LensRecord(_Record):
    focal_pixels: Annotated[_Number, Field(ge=1)]
    centre: tuple[_Number, _Number]
    k1: _Number
    k2: _Number

    def scaled(self, x: float = 1, y: float = 1) -> Lens:
        (cx, cy), focal = self.centre, self.focal_pixels
        matrix = np.diag([x, y, 1.0]) @ np.array([[focal, 0, cx], [0, focal, cy], [0, 0, 1]])
        return Lens(matrix, np.array([self.k1, self.k2]))


class Surface(_Record):
    format: Literal["pvpp-surface"]
    format_version: int
    width_mm: _Side
    height_mm: _Side
    camera: CameraRecord
    homography: tuple[_Row, _Row, _Row]
    """From pixels, less the lens's distortion, to millimetres from the top left corner."""
    lens: LensRecord | None
    error_mm: float | None
    """The RMS error at the board's corners. Four given corners always fit, and have none."""
    sensitivity: Annotated[float | None, Field(ge=0, le=1), _UNLESS_NONE] = None
    offset_mm: Annotated[tuple[_Offset, _Offset] | None, _UNLESS_NONE] = None
    """Is added to each touch's place."""
    camera_is_fixed: Annotated[bool | None, _UNLESS_NONE] = None
    """If true, a change of the view is never taken for a bump."""
    view: Annotated[str | None, _UNLESS_NONE] = None
    """The features of the picture that it was calibrated on, in base64."""

    @model_validator(mode="before")
    @classmethod
    def _without_typos(cls, content: object) -> object:
        """Other keys are passed over, so a misspelt optional one would do nothing, in silence."""
        for key in content.keys() - cls.model_fields.keys() if isinstance(content, dict) else ():
            if meant := difflib.get_close_matches(key[:40].lower(), _TYPED_KEYS, 1, 0.8):
                raise ValueError(f"{key[:40]!r} should be {meant[0]!r}")
        return content

    @field_validator("view")
    @classmethod
    def _whole_features(cls, text: str | None) -> str | None:
        if text and len(View.from_bytes(base64.b64decode(text)).places) > MAX_FEATURES:
            raise ValueError(f"it has over {MAX_FEATURES} features")
        return text

    @field_validator("homography")
    @classmethod
    def _invertible(cls, rows: tuple[_Row, _Row, _Row]) -> tuple[_Row, _Row, _Row]:
        if not np.linalg.cond(rows) < 1e13:
            raise ValueError("it has no inverse")
        return rows

    @classmethod
    def open(cls, path: str | os.PathLike[str]) -> Surface:
        """Raises `SurfaceError` if the file is missing, damaged or too new."""
        return SURFACE_FILE.read(Path(path))

    def text(self) -> str:
        return self.model_dump_json(indent=2) + "\n"

    def save(self, path: Path) -> None:
        write_whole(path, self.text().encode())

    def replace_file(self, path: Path) -> Path | None:
        """Save, and return where another calibration that was there is kept."""
        previous = path.with_suffix(".previous.json") if path.is_file() else None
        with suppress(SurfaceError):
            previous = None if Surface.open(path).is_calibrated_as(self) else previous
        if previous:
            write_whole(previous, path.read_bytes())
        self.save(path)
        return previous

    def is_calibrated_as(self, other: Surface) -> bool:
        """Say whether the two differ at most in their tuning."""
        untuned = {"sensitivity": None, "offset_mm": None}
        return self.model_copy(update=untuned) == other.model_copy(update=untuned)

    def with_sensitivity(self, sensitivity: float | None) -> Surface:
        """None leaves it as it is."""
        return self if sensitivity is None else self.model_copy(update={"sensitivity": sensitivity})

    def with_view_of(self, image: Image, board: Points | None = None) -> Surface:
        """Note what the camera sees, but for a `board` that will go, by its outline in pixels."""
        left_out = [] if board is None else [board / (image.width, image.height)]
        features = View.of(thumbnail(image), left_out).to_bytes()
        return self.model_copy(update={"view": base64.b64encode(features).decode()})

    def calibrated_view(self) -> View:
        return View.from_bytes(base64.b64decode(self.view or ""))

    def holds(self, peak: Peak | Hint) -> bool:
        x, y = peak.x_mm, peak.y_mm
        return (
            x is not None and y is not None and 0 <= x <= self.width_mm and 0 <= y <= self.height_mm
        )

    def is_missed_in(self, result: Result) -> bool:
        """Say whether there is contact, and all of it is beside the surface."""
        peaks = [peak for hand in result.hands for peak in hand.peaks]
        return (
            bool(peaks) and "camera_moved" not in result.alerts and not any(map(self.holds, peaks))
        )

    def plane(self, width: int, height: int) -> Plane:
        """Return the geometry at a frame size. Raises `SurfaceError` for another shape."""
        x, y = width / self.camera.width, height / self.camera.height
        if abs(x / y - 1) > _SHAPE_TOLERANCE:
            raise SurfaceError(
                f"The surface was calibrated on {self.camera.width}×{self.camera.height} frames, "
                f"and {width}×{height} is another shape, so it shows another view. Use the same "
                "shape, or calibrate again."
            )
        homography = np.array(self.homography) / (x, y, 1)
        lens = self.lens.scaled(x, y) if self.lens else None
        return Plane(self.width_mm, self.height_mm, homography, lens)

    def touch_plane(self, width: int, height: int) -> Plane:
        """The same, with the offset that touches get."""
        plane = self.plane(width, height)
        return plane.shifted(*self.offset_mm) if self.offset_mm else plane

    def outline(self, width: int, height: int) -> Points:
        """Return the pixels of the corners, clockwise from the top left one."""
        return self.plane(width, height).to_pixels(UNIT_SQUARE * (self.width_mm, self.height_mm))

    def share_in_view(self) -> float:
        """Return how much of the surface lies inside the camera's frame, from 0 to 1."""
        size = self.camera.width, self.camera.height
        grid = (np.mgrid[:20, :20].reshape(2, -1).T + 0.5) / 20 * (self.width_mm, self.height_mm)
        pixels = self.plane(*size).to_pixels(grid)
        return float(((pixels >= 0) & (pixels < size)).all(axis=1).mean())


SURFACE_FILE = JsonFormat(
    Surface,
    "surface file",
    SurfaceError,
    "Make one with pvpp-surface.",
    MAX_SURFACE_BYTES,
    FORMAT_VERSION,
)


def require_surface(surface: Surface | None) -> None:
    if surface is None:
        raise SurfaceError(
            "A top-down image needs a surface. Give one with --surface FILE, or surface=."
        )
