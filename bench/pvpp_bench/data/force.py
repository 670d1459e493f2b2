"""A pressure sensor's frames: ContactLabelDB's pickled arrays, and the simulator's PNGs."""

import io
import pickle
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import PIL.Image
from numpy.typing import NDArray

from pvpp_bench.data.files import DatasetError
from pvpp_bench.data.pickles import check_pickle

CELL_MM = 1.25
KPA_PER_COUNT = 1 / 1736 / (CELL_MM * 1e-3) ** 2 / 1000

_MAX_BYTES = 2**24
_MAX_CELLS = 2**22
_MAX_PICKLED_ITEMS = 200


def encode_force(pressure_kpa: NDArray[np.float32]) -> bytes:
    """Return a 16-bit PNG of counts."""
    counts = np.rint(pressure_kpa / KPA_PER_COUNT).astype(np.uint16)
    return cv2.imencode(".png", counts)[1].tobytes()


def read_force_kpa(path: Path) -> NDArray[np.float32]:
    """Return the pressure on each cell. Raises `DatasetError`, and never runs code from `path`."""
    if path.stat().st_size > _MAX_BYTES:
        raise DatasetError(f"{path} is over {_MAX_BYTES // 2**20} MiB: too large for one frame.")
    data = path.read_bytes()
    counts: object
    try:
        if path.suffix == ".png":
            counts = _read_png(data)
        else:
            check_pickle(io.BytesIO(data), _MAX_PICKLED_ITEMS)
            loaded = _ArrayUnpickler(io.BytesIO(data)).load()
            counts = loaded.array if isinstance(loaded, _PickledArray) else loaded
        if not isinstance(counts, np.ndarray) or counts.ndim != 2 or not counts.size:
            raise ValueError("it isn't an array of rows and columns")
        if not np.isfinite(counts).all():
            raise ValueError("it holds NaN or infinity")
    except Exception as error:  # A damaged pickle can make the loader raise anything.
        raise DatasetError(f"{path} isn't a sensor's frame: {error}.") from error
    return np.asarray(counts * KPA_PER_COUNT, np.float32)


def _read_png(data: bytes) -> NDArray[Any]:
    with PIL.Image.open(io.BytesIO(data), formats=["PNG"]) as picture:
        if picture.width * picture.height > _MAX_CELLS:
            raise ValueError(f"it has over {_MAX_CELLS:,} cells")
        if picture.mode != "I;16":  # An editor that saves 8 bits has thrown the counts away.
            raise ValueError("it isn't 16-bit grey")
        return np.asarray(picture)


class _PickledType:
    """Stands in for numpy.dtype. numpy's own would trust whatever state the pickle gives it."""

    def __init__(self, code: str, *_: object) -> None:
        self.dtype = np.dtype(str.strip(code))  # Only text will do.
        if self.dtype.kind not in "iuf":
            raise ValueError(f"it holds {self.dtype}, not numbers")

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self.dtype = self.dtype.newbyteorder(state[1])


def _from_buffer(data: bytes, kind: _PickledType, shape: Any, order: Any) -> NDArray[Any]:
    return np.frombuffer(data, kind.dtype).reshape(shape, order=order)


class _PickledArray:
    def __init__(self, *_: object) -> None:
        self.array: NDArray[Any] | None = None

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        _, shape, kind, by_columns, data = state
        self.array = _from_buffer(data, kind, shape, "F" if by_columns else "C")


class _ArrayUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        known = {
            ("numpy", "dtype"): _PickledType,
            ("numpy", "ndarray"): _PickledArray,
            ("numpy", "_reconstruct"): _PickledArray,
            ("numpy", "_frombuffer"): _from_buffer,
            ("_codecs", "encode"): lambda text, _: text.encode("latin-1"),
        }
        if found := known.get((module.partition(".")[0], name)):
            return found
        raise ValueError(f"it would call {module}.{name}, and pvpp runs no code from a file")
