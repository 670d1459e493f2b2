"""Reads the metadata of PressureVisionDB (Grady et al., ECCV 2022), whose cameras are fixed.

Its pictures and its sensor's frames are stored as ContactLabelDB's are.
"""

from pathlib import Path
from typing import Annotated

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from pvpp_bench.data.files import REMEDY, DatasetError, Meta, SensorPose, Timeline
from pvpp_runtime.storage.json_files import JsonFormat

METADATA_NAME = "metadata.json"
LEFT_OUT = ("type_sentence", "type_ipad")
"""Actions that its authors neither train nor test on."""

# From a cell (column, row, 1) to millimetres, in the frame in which the cameras were calibrated.
# The sensor's 185 × 105 cells cover 235 × 135 mm of the plane y = −1, from x = 149 and z = 16.
_CELL_TO_MM = np.array([[0, -135 / 105, 149], [0, 0, -1], [235 / 185, 0, 16], [0, 0, 1]])

_Row = tuple[float, float, float, float]


class _Camera(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)

    extrinsics_mm: Annotated[list[_Row], Field(alias="ModelViewMatrix", min_length=3)]
    fx: float
    fy: float
    cx: float
    cy: float

    def sensor_pose(self) -> SensorPose:
        """The authors leave the lens's distortion out too."""
        intrinsics = np.array([[self.fx, 0, self.cx], [0, self.fy, self.cy], [0, 0, 1]])
        homography = intrinsics @ np.array(self.extrinsics_mm[:3]) @ _CELL_TO_MM
        return SensorPose(homography=homography.tolist())


class _Metadata(Timeline):
    num_cameras: Annotated[int, Field(ge=0, le=16)]
    camera_calibrations: dict[str, _Camera]


_METADATA = JsonFormat(_Metadata, "metadata file of PressureVisionDB", DatasetError, REMEDY, 2**28)


def read_meta(path: Path) -> Meta:
    """Return what `path` says, in ContactLabelDB's terms. Raises `DatasetError`."""
    found = _METADATA.read(path)
    cameras, frames = (
        [str(number) for number in range(count)] for count in (found.num_cameras, found.num_frames)
    )
    return Meta(
        camera_ids=cameras,
        num_frames=found.num_frames,
        timesteps=found.timesteps,
        is_weak=False,
        camera_calibrations={
            name: dict.fromkeys(frames, camera.sensor_pose())
            for name, camera in found.camera_calibrations.items()
        },
    )
