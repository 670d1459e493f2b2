"""Writes one recording in ContactLabelDB's layout."""

from pathlib import Path

import numpy as np
import simplejpeg
from numpy.typing import NDArray

from pvpp.frame import Image
from pvpp_bench.data import files
from pvpp_bench.data.files import Meta, SensorPose
from pvpp_bench.data.force import encode_force
from pvpp_runtime.storage.files import write_whole

_CAMERA = "0"
_JPEG_QUALITY = 92


class RecordingWriter:
    """Without a `sensor`, the recording is weakly labelled, by the name of `folder`."""

    def __init__(self, folder: Path, sensor: SensorPose | None = None) -> None:
        self._folder, self._sensor = folder, sensor
        self.timesteps: list[float] = []

    def add(
        self, image: Image, seconds: float, pressure_kpa: NDArray[np.float32] | None = None
    ) -> None:
        number = len(self.timesteps)
        jpeg = simplejpeg.encode_jpeg(
            np.ascontiguousarray(image.pixels), _JPEG_QUALITY, image.order.upper(), "422"
        )
        _write(files.picture_path(self._folder, _CAMERA, number), jpeg)
        if pressure_kpa is not None:
            _write(files.force_path(self._folder, number, ".png"), encode_force(pressure_kpa))
        self.timesteps.append(seconds)

    def save(self) -> None:
        """List the frames so far. A reader sees only those that are listed, and they are whole."""
        if not self.timesteps:
            return
        numbers = map(str, range(len(self.timesteps)))
        meta = Meta(
            camera_ids=[_CAMERA],
            num_frames=len(self.timesteps),
            timesteps=self.timesteps,
            is_weak=self._sensor is None,
            camera_calibrations={_CAMERA: dict.fromkeys(numbers, self._sensor)}
            if self._sensor
            else None,
        )
        write_whole(self._folder / files.META_NAME, meta.model_dump_json().encode())


def _write(path: Path, data: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
