"""The ChArUco board: draws it for printing, and finds its corners in a picture."""

from dataclasses import dataclass
from functools import cache
from typing import Any

import cv2
import numpy as np
import PIL.Image
from numpy.typing import NDArray

from pvpp import SurfaceError
from pvpp.frame import Image
from pvpp.results import Points
from pvpp_runtime.surface.plane import UNIT_SQUARE, project
from pvpp_runtime.surface.printing import PRINTED_PIXELS_PER_MM, Paper, printed_page
from pvpp_runtime.surface.view import to_grey

SQUARES = (10, 7)
SQUARE_MM = 25.0

_MARKER_SHARE = 0.7
_MIN_CORNERS = 12
_MIN_LINES = 3
_MIN_CONTRAST = 15
_FLAT_SQUARE = 48  # Pixels, in the picture as seen from above.
_PASSES = 3
# A marker of a board with other rows or columns is a square or more from where ours has it.
_MARKER_TOLERANCE_SQUARES = 0.7
_MIN_STRAYS, _MIN_STRAY_SHARE = 3, 0.1


@dataclass(frozen=True, eq=False)
class BoardView:
    """The corners that one picture shows."""

    ids: tuple[int, ...]
    pixels: Points

    @property
    def squares(self) -> Points:
        """Where they are on the board, in squares from its top left corner."""
        rows, columns = np.divmod(self.ids, SQUARES[0] - 1)
        return np.column_stack([columns + 1.0, rows + 1.0])

    def to_pixels(self) -> NDArray[np.float64]:
        """Return the homography from squares to pixels."""
        return np.asarray(cv2.findHomography(self.squares, self.pixels)[0], np.float64)

    def sheet_outline(self) -> Points:
        """Return the pixels of a rectangle that takes in the paper around the board."""
        return project(self.to_pixels(), UNIT_SQUARE * np.add(SQUARES, 3) - 1.5)


def marker_dictionary() -> Any:
    return cv2.aruco.getPredefinedDictionary(cv2.aruco.DICT_4X4_50)


@cache
def _board() -> Any:
    return cv2.aruco.CharucoBoard(SQUARES, 1.0, _MARKER_SHARE, marker_dictionary())


def board_picture(pixels_per_square: int) -> Any:
    """Return the board alone, in grey."""
    return _board().generateImage(tuple(pixels_per_square * count for count in SQUARES))


def board_page(paper: Paper, file_format: str) -> bytes:
    board = PIL.Image.fromarray(board_picture(round(SQUARE_MM * PRINTED_PIXELS_PER_MM)))
    note = f"Print at 100%: a square must be {SQUARE_MM:g} mm. Lay this edge towards you."
    return printed_page(board, note, paper, file_format)


def find_board(image: Image) -> BoardView | None:
    """Return the board's corners, if enough of them show to place it by, and it is our board."""
    view, is_another = _find(image)
    return None if is_another else view


def _find(image: Image) -> tuple[BoardView | None, bool]:
    """Also say whether the markers are those of another board."""
    grey = to_grey(image)
    ids, corners = find_markers(grey)
    ours = ids < len(_marker_squares())
    squares, pixels = _marker_squares()[ids[ours]].reshape(-1, 2), corners[ours].reshape(-1, 2)
    if len(squares) < _MIN_CORNERS:
        return None, False
    view = _corners(grey, squares, pixels)
    if view:
        pixels, squares = view.pixels, view.squares
    to_squares, _ = cv2.findHomography(pixels, squares, cv2.RANSAC, 0.5)
    if to_squares is None:
        return None, False
    middles = cv2.perspectiveTransform(corners.mean(axis=1)[None], to_squares)[0]
    # Any marker beyond ours that lies on the same sheet is a stray too.
    strays = (np.abs(middles - np.divide(SQUARES, 2)) < SQUARES).all(axis=1)
    apart = np.hypot(*(middles[ours] - _marker_squares()[ids[ours]].mean(axis=1)).T)
    strays[ours] = apart > _MARKER_TOLERANCE_SQUARES
    return view, bool(strays.sum() >= max(_MIN_STRAYS, _MIN_STRAY_SHARE * len(ids)))


def _corners(grey: Any, squares: Points, pixels: Points) -> BoardView | None:
    """From afar, few markers can be read, and OpenCV gives only the corners beside those. Here they
    place the whole board, and each corner is then sought in the picture as seen from above."""
    # Sampled more coarsely, a sharp picture's edges would snap to whole pixels.
    shrinking = np.ptp(pixels, axis=0).max() / np.ptp(squares, axis=0).max() / _FLAT_SQUARE
    grey, view = cv2.GaussianBlur(grey, (0, 0), 0.8 * shrinking), None
    for _ in range(_PASSES):
        if len(squares) < _MIN_CORNERS:
            return None
        # From the picture to the board, so that outliers are judged in squares.
        to_squares, _ = cv2.findHomography(pixels, squares, cv2.RANSAC, 0.15)
        if to_squares is None:
            return None
        view = _crossings(grey, to_squares)
        squares, pixels = view.squares, view.pixels - 0.5
    spread = min(len(set(line)) for line in squares.T.tolist())
    return view if len(squares) >= _MIN_CORNERS and spread >= _MIN_LINES else None


def no_board(image: Image | None, name: str) -> SurfaceError:
    """Say why `find_board` found nothing in `image`."""
    if image and _find(image)[1]:
        return SurfaceError(
            f"{name} shows another ChArUco board than pvpp's, which has {SQUARES[0]}×{SQUARES[1]} "
            "squares, or more than one. `pvpp-surface board` prints the right one."
        )
    if image and find_board(Image(np.ascontiguousarray(image.pixels[:, ::-1]), image.order)):
        return SurfaceError(
            "The board shows mirrored. Add --mirror, or leave it out if you gave it."
        )
    return SurfaceError(
        f"{name} shows too little of the board. Lay it flat in full view, in focus and out of "
        "glare; from afar, use a larger --size. `pvpp-surface board` prints one."
    )


@cache
def _marker_squares() -> Points:
    """Return the four corners of each of our markers, in squares."""
    return np.array(_board().getObjPoints())[..., :2]


def find_markers(grey: Any) -> tuple[Any, Points]:
    """Return the ids of the markers that can be read, and their corners in OpenCV's pixels."""
    settings = cv2.aruco.DetectorParameters()
    settings.adaptiveThreshWinSizeMax, settings.adaptiveThreshWinSizeStep = 33, 6
    settings.minMarkerPerimeterRate, settings.minMarkerDistanceRate = 0.015, 0.02
    settings.perspectiveRemovePixelPerCell, settings.perspectiveRemoveIgnoredMarginPerCell = 10, 0.3
    found, ids, _ = cv2.aruco.ArucoDetector(marker_dictionary(), settings).detectMarkers(grey)
    return np.zeros(0, int) if ids is None else ids.ravel(), np.reshape(found, (-1, 4, 2))


def _crossings(grey: Any, to_squares: Any) -> BoardView:
    """Return the corners at which two dark squares and two light ones meet."""
    to_flat = np.diag([_FLAT_SQUARE, _FLAT_SQUARE, 1.0]) @ to_squares
    flat = cv2.warpPerspective(grey, to_flat, [_FLAT_SQUARE * count for count in SQUARES])
    every = BoardView(tuple(range((SQUARES[0] - 1) * (SQUARES[1] - 1))), np.zeros(0))
    expected = (_FLAT_SQUARE * every.squares).astype(np.float32)
    reach, stop = _FLAT_SQUARE // 8, (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 40, 0.01)
    found = cv2.cornerSubPix(flat, expected.copy(), (reach, reach), (-1, -1), stop).reshape(-1, 2)
    diagonals = 0.7 * reach * np.array([(-1, -1), (1, 1), (1, -1), (-1, 1)])
    columns, rows = (found[:, None] + diagonals).round().astype(int).T
    shades = flat[rows, columns].astype(int)
    shades = np.where(every.squares.sum(axis=1) % 2, shades[::-1], shades)  # The dark two first.
    contrast = shades[2:].min(axis=0) - shades[:2].max(axis=0)
    clear = (contrast > _MIN_CONTRAST) & (contrast > 0.5 * np.ptp(shades, axis=0))
    pixels = cv2.perspectiveTransform(found[None], np.linalg.inv(to_flat))[0]
    return BoardView(tuple(np.flatnonzero(clear).tolist()), np.array(pixels[clear] + 0.5, float))
