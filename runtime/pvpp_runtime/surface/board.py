"""The ChArUco board: draws it for printing, and finds its corners in a picture."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Literal

import cv2
import numpy as np
import PIL.Image
from PIL import ImageDraw, ImageFont

from pvpp.frame import Image
from pvpp_runtime.files import replacing
from pvpp_runtime.hands.region import Points

SQUARES = (10, 7)
SQUARE_MM = 25.0

Paper = Literal["a4", "letter"]

_PAPER_MM = {"a4": (297, 210), "letter": (279.4, 215.9)}
_MARKER_SHARE = 0.76
_PIXELS_PER_MM = 12
_MIN_CORNERS = 12
_MIN_LINES = 3


@dataclass(frozen=True, eq=False)
class View:
    """The corners that one picture shows."""

    ids: tuple[int, ...]
    pixels: Points

    @property
    def squares(self) -> Points:
        """Where they are on the board, in squares from its top left corner."""
        rows, columns = np.divmod(self.ids, SQUARES[0] - 1)
        return np.column_stack([columns + 1.0, rows + 1.0])


@cache
def _board() -> Any:
    markers = cv2.aruco.getPredefinedDictionary(cv2.aruco.DICT_4X4_50)
    return cv2.aruco.CharucoBoard(SQUARES, 1.0, _MARKER_SHARE, markers)


def board_picture(pixels_per_square: int) -> Any:
    """Return the board alone, in grey."""
    return _board().generateImage(tuple(pixels_per_square * count for count in SQUARES))


def write_board(path: Path, paper: Paper) -> None:
    """Write a PDF or a PNG of a whole page, which declares its true size."""
    page = PIL.Image.new("L", [round(mm * _PIXELS_PER_MM) for mm in _PAPER_MM[paper]], 255)
    board = PIL.Image.fromarray(board_picture(round(SQUARE_MM * _PIXELS_PER_MM)))
    left, top = (page.width - board.width) // 2, (page.height - board.height) // 2
    page.paste(board, (left, top))
    note = f"Print at 100%: a square must be {SQUARE_MM:g} mm. Lay this edge towards you."
    font = ImageFont.load_default(3.5 * _PIXELS_PER_MM)
    ImageDraw.Draw(page).text((left, top + board.height + 6 * _PIXELS_PER_MM), note, 0, font)
    with replacing(path) as partial:
        page.convert("1", dither=PIL.Image.Dither.NONE).save(
            partial, dpi=(25.4 * _PIXELS_PER_MM,) * 2
        )


def find_board(image: Image) -> View | None:
    """Return the board's corners, if enough of them show to place it by."""
    code = cv2.COLOR_RGB2GRAY if image.order == "rgb" else cv2.COLOR_BGR2GRAY
    grey = cv2.cvtColor(image.pixels, code)
    markers = cv2.aruco.DetectorParameters()
    # At a distance, a marker stands only a pixel or two clear of the black squares around it.
    markers.adaptiveThreshWinSizeMax, markers.adaptiveThreshWinSizeStep = 33, 5
    markers.minMarkerPerimeterRate = 0.015
    corners = cv2.aruco.CharucoParameters()
    corners.minMarkers = 1
    found, ids, _, _ = cv2.aruco.CharucoDetector(_board(), corners, markers).detectBoard(grey)
    if ids is None or len(ids) < _MIN_CORNERS:
        return None
    view = View(tuple(map(int, ids.flat)), _refined(grey, found.reshape(-1, 2)))
    spread = min(len(set(line)) for line in view.squares.T.tolist())
    return view if spread >= _MIN_LINES else None


def _refined(grey: Any, corners: Any) -> Points:
    """OpenCV's releases differ by half a pixel in where they put a board's corners."""
    gaps = np.linalg.norm(corners[:, None] - corners, axis=2)
    reach = max(round(0.12 * float(np.median(np.sort(gaps)[:, 1]))), 2)
    stop = cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 40, 0.01
    refined = cv2.cornerSubPix(grey, corners.copy(), (reach, reach), (-1, -1), stop)
    return np.array(refined.reshape(-1, 2) + 0.5, float)
