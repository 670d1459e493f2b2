"""The files of one recording: their names, and what the JSON ones hold."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from pvpp import Finger, PvppError, Side

META_NAME = "meta.json"
TRUTH_NAME = "truth.json"

_MAX_JSON_BYTES = 2**28

_Model = TypeVar("_Model", bound=BaseModel)
Point = tuple[float, float]
Vector = tuple[float, float, float]
Matrix = tuple[Vector, Vector, Vector]


class DatasetError(PvppError):
    """Labelled footage is missing or damaged, or can't serve for what was asked."""


def picture_path(folder: Path, camera: str, number: int) -> Path:
    return folder / f"camera_{camera}" / f"{number:05}.jpg"


def force_path(folder: Path, number: int, suffix: str) -> Path:
    return folder / "force" / f"{number:05}{suffix}"


def read_json(path: Path, model: type[_Model]) -> _Model:
    if path.stat().st_size > _MAX_JSON_BYTES:
        raise DatasetError(f"{path} is over {_MAX_JSON_BYTES // 2**20} MiB.")
    try:
        return model.model_validate_json(path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError as error:
        raise DatasetError(f"{path} isn't UTF-8 text. Save it as UTF-8.") from error
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"])) or "the file"
        raise DatasetError(f"{path} is damaged. In {where}: {first['msg']}.") from error


class _Record(BaseModel):
    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True, allow_inf_nan=False)


class SensorPose(_Record):
    homography: Matrix | None
    """From a cell of the sensor to a pixel, both counted from the centre of the first."""
    imgpts: list[Point] | None = None
    """The sensor's corners in the picture."""


class Meta(_Record):
    camera_ids: list[Annotated[str, Field(pattern=r"^[\w-]+$")]]
    num_frames: Annotated[int, Field(ge=0, le=10**6)]
    timesteps: list[float]
    """In seconds."""
    is_weak: bool
    camera_calibrations: dict[str, dict[str, SensorPose]] | None = None
    """By camera, and then by frame number."""


class TrueTouch(_Record):
    id: int
    """The same from a finger's landing until it lifts."""
    finger: Finger
    x: float
    y: float
    x_mm: float
    y_mm: float
    force_n: float
    area_mm2: float


class TrueHand(_Record):
    side: Side
    landmarks: Annotated[list[Point], Field(min_length=21, max_length=21)]
    landmarks_mm: list[Vector]
    heights_mm: list[float]
    """Of each finger's pad over the surface, thumb first."""
    touches: list[TrueTouch]


class TrueCamera(_Record):
    """A point p on or over the surface is at pixel `matrix` (`rotation` p + `translation_mm`)."""

    matrix: Matrix
    rotation: Matrix
    translation_mm: Vector


class Truth(_Record):
    """What the simulator knows. The surface is z = 0, and z grows into it."""

    seed: int
    scene: int
    activity: str
    skin_tone: Annotated[int, Field(ge=1, le=6)]
    """From 1, the lightest, to 6."""
    surface: str
    camera: TrueCamera
    frames: list[list[TrueHand]]
