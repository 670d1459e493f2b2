"""Small patches of a picture, which show cheaply that the camera is still."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from pvpp.results import Points
from pvpp_runtime.surface.view import rank_in_cell

_REACH = 6
_MIN_CORRELATION = 0.8
_MAX_SHIFT_PIXELS = 0.5


class Anchors:
    """One for each cell of a grid. `corners` are in shares of the frame, strongest first."""

    def __init__(self, grey: NDArray[np.uint8], corners: Points) -> None:
        self.places, self._shape = corners[rank_in_cell(corners) == 0], grey.shape
        size, steps = np.array(grey.shape[::-1]), np.arange(-_REACH, _REACH + 1)
        x, y = (self.places * size).astype(int).T[..., None, None]
        rows, columns = (y + steps[:, None]).clip(0, size[1] - 1), (x + steps).clip(0, size[0] - 1)
        self._pixels = (rows * size[0] + columns).reshape(len(self.places), len(steps) ** 2)
        self._patches = self._normalized(grey)
        slopes = np.gradient(self._patches.reshape(-1, len(steps), len(steps)), axis=(1, 2))
        self._to_shift = np.linalg.pinv(np.stack(slopes, axis=3).reshape(*self._pixels.shape, 2))

    def stayed(self, grey: NDArray[np.uint8]) -> NDArray[np.bool_]:
        """Say which are where they were, by their correlation and one Lucas-Kanade step."""
        if grey.shape != self._shape:
            return np.zeros(len(self.places), bool)
        patches = self._normalized(grey)
        shifts = np.einsum("nij,nj->ni", self._to_shift, patches - self._patches)
        alike = (patches * self._patches).sum(axis=1) > _MIN_CORRELATION
        return np.asarray(alike & (np.hypot(*shifts.T) < _MAX_SHIFT_PIXELS))

    def keep(self, chosen: NDArray[np.bool_]) -> None:
        self.places, self._pixels = self.places[chosen], self._pixels[chosen]
        self._patches, self._to_shift = self._patches[chosen], self._to_shift[chosen]

    def _normalized(self, grey: NDArray[np.uint8]) -> NDArray[Any]:
        patches = grey.take(self._pixels).astype(np.float32)
        patches -= patches.mean(axis=1, keepdims=True)
        return np.asarray(patches / (np.linalg.norm(patches, axis=1, keepdims=True) + 1e-3))
