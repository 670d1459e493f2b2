"""Reads a bundle's small files of arrays."""

import io
import zipfile
from typing import Any

import numpy as np
from numpy.typing import NDArray

MAX_NPZ_BYTES = 2**24


def read_arrays(data: bytes) -> dict[str, NDArray[Any]]:
    """Raises `ValueError` for all but an .npz file that unpacks to at most `MAX_NPZ_BYTES`."""
    try:
        if sum(p.file_size for p in zipfile.ZipFile(io.BytesIO(data)).filelist) > MAX_NPZ_BYTES:
            raise ValueError("it is too large")
        with np.load(io.BytesIO(data), allow_pickle=False) as file:
            return {name: np.asarray(array) for name, array in file.items()}
    except Exception as error:  # zipfile, zlib and numpy each have their own ways to fail.
        raise ValueError(str(error)) from error
