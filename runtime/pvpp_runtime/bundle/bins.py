"""Pressure bins: from the logits that a graph gives, or from true pressure."""

import cv2
import numpy as np
from numpy.typing import NDArray

from pvpp.paper import BIN_LOWER_EDGE_KPA, CROP_SIZE, FIRST_CONTACT_BIN

LOGITS_SIZE = CROP_SIZE // 4


def to_bins(pressure_kpa: NDArray[np.float32]) -> NDArray[np.uint8]:
    bins = np.zeros(pressure_kpa.shape, np.uint8)
    pressed = pressure_kpa > 0
    bins[pressed] = np.digitize(pressure_kpa[pressed], BIN_LOWER_EDGE_KPA[1:])
    return bins


def contact_margin(logits: NDArray[np.float32]) -> NDArray[np.float32]:
    """Return each cell's best logit with contact, less its best without."""
    without, within = np.split(logits, [FIRST_CONTACT_BIN])
    return np.asarray(within.max(axis=0) - without.max(axis=0))


def _interpolation() -> NDArray[np.float32]:
    """Return the 448×112 weights of bilinear upsampling with aligned corners, along one axis."""
    positions = np.linspace(0, LOGITS_SIZE - 1, CROP_SIZE)
    weights = 1 - np.abs(positions[:, None] - np.arange(LOGITS_SIZE))
    return weights.clip(min=0).astype(np.float32)


_WEIGHTS = _interpolation()
_FIRST_PIXEL = (_WEIGHTS > 0).argmax(axis=0)
_END_PIXEL = CROP_SIZE - (_WEIGHTS[::-1] > 0).argmax(axis=0)


def bins_from_logits(logits: NDArray[np.float32]) -> NDArray[np.uint8]:
    """Upsample 9×112×112 logits to 448×448, and take the arg max.

    A mix of cells that all favour bin 0 favours bin 0, so only the others' surroundings are done.
    """
    bins = np.zeros((CROP_SIZE, CROP_SIZE), np.uint8)
    pressed = (logits[1:].max(axis=0) > logits[0]).view(np.uint8)
    outlines, _ = cv2.findContours(pressed, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    for x, y, width, height in map(cv2.boundingRect, outlines):
        (rows, cell_rows), (columns, cell_columns) = _reach(y, height), _reach(x, width)
        cells = logits[:, cell_rows, cell_columns]
        patch = _WEIGHTS[rows, cell_rows] @ cells @ _WEIGHTS[columns, cell_columns].T
        bins[rows, columns] = patch.argmax(axis=0)
    return bins


def _reach(first_cell: int, count: int) -> tuple[slice, slice]:
    """Return the pixels that some cells have a share in, and all the cells that those need."""
    pixels = slice(_FIRST_PIXEL[first_cell], _END_PIXEL[first_cell + count - 1])
    return pixels, slice(max(first_cell - 1, 0), first_cell + count + 1)
