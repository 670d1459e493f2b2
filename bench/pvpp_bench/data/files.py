"""The files of one recording: their names, and what the JSON ones hold."""

from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, ValidationInfo, field_validator

from pvpp import Finger, PvppError, Side
from pvpp_runtime.storage.json_files import JsonFormat

META_NAME = "meta.json"
TRUTH_NAME = "truth.json"

Point = tuple[float, float]
Vector = tuple[float, float, float]
Matrix = tuple[Vector, Vector, Vector]


class DatasetError(PvppError):
    """Labelled footage is missing or damaged, or can't serve for what was asked."""


def picture_path(folder: Path, camera: str, number: int) -> Path:
    return folder / f"camera_{camera}" / f"{number:05}.jpg"


def force_path(folder: Path, number: int, suffix: str) -> Path:
    return folder / "force" / f"{number:05}{suffix}"


class _Record(BaseModel):
    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True, allow_inf_nan=False)


class SensorPose(_Record):
    homography: Matrix | None
    """From a cell of the sensor to a pixel, both counted from the centre of the first."""
    imgpts: list[Point] | None = None
    """The sensor's corners in the picture."""


class Timeline(_Record):
    num_frames: Annotated[int, Field(ge=0, le=10**6)]
    timesteps: list[Annotated[float, Field(gt=-4e9, lt=4e9)]]
    """In seconds."""

    @field_validator("timesteps")
    @classmethod
    def _one_for_each_frame(cls, timesteps: list[float], info: ValidationInfo) -> list[float]:
        if len(timesteps) < info.data.get("num_frames", 0):
            raise ValueError("there are fewer timesteps than frames")
        return timesteps


class Meta(Timeline):
    camera_ids: list[Annotated[str, Field(pattern=r"^[\w-]+$")]]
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


REMEDY = "Mend it, or take that recording out of the folder."
META = JsonFormat(Meta, "meta file", DatasetError, REMEDY, 2**28)
TRUTH = JsonFormat(Truth, "truth file", DatasetError, REMEDY, 2**28)
