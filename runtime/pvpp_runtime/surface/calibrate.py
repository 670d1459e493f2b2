"""Works out a surface from views of the board, or from four corners."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from pvpp import SurfaceError
from pvpp.results import Points
from pvpp_runtime.surface.board import SQUARES, BoardView
from pvpp_runtime.surface.file import FORMAT, FORMAT_VERSION, CameraRecord, LensRecord, Surface
from pvpp_runtime.surface.plane import UNIT_SQUARE, Lens, Plane

MIN_LENS_VIEWS = 6
MAX_ERROR_MM = 1.5

_MAX_LENS_VIEWS = 30
_OUTLIER_SQUARES = 0.1
_MIN_SIDE_PIXELS, _MIN_PIXELS_PER_MM = 10, 0.1
# As shares of the frame's diagonal.
_STILL = 0.001
_ANOTHER_VIEW = 0.03
_REACH_FOR_K2 = 0.33


def from_board(
    views: Sequence[BoardView],
    camera: CameraRecord,
    square_mm: float,
    size_mm: tuple[float, float] | None = None,
) -> Surface:
    """The board lies on the surface in the last view, in the middle of `size_mm`, if given.

    Raises:
        SurfaceError: its corners don't lie in one plane.
    """
    diagonal = float(np.hypot(camera.width, camera.height))
    record = _lens(_distinct(views, _ANOTHER_VIEW * diagonal), camera)
    lens, resting = record.scaled() if record else None, _at_rest(views, _STILL * diagonal)
    board_mm = square_mm * np.array(SQUARES)
    width_mm, height_mm = size_mm or board_mm.tolist()
    points_mm = square_mm * resting.squares + (np.array([width_mm, height_mm]) - board_mm) / 2
    homography, errors = _fit(resting.pixels, points_mm, lens, _OUTLIER_SQUARES * square_mm)
    # A hand over the board spoils the few corners at its edge, and no more.
    error_mm = _rms(np.sort(errors)[: round(0.9 * len(errors))])
    if not error_mm <= MAX_ERROR_MM:
        raise SurfaceError(
            f"The board's corners are {error_mm:.1f} mm from where a flat board's would be, and "
            f"the limit is {MAX_ERROR_MM:g}. Tape it flat. For a wide lens, show the board in "
            f"{MIN_LENS_VIEWS} or more places first."
        )
    return _surface(Plane(width_mm, height_mm, homography), camera, record, error_mm)


def from_corners(corners: Points, camera: CameraRecord, size_mm: tuple[float, float]) -> Surface:
    """`corners` are the pixels of the top left, top right, bottom right and bottom left ones."""
    edges = np.roll(corners, -1, axis=0) - corners
    following = np.roll(edges, -1, axis=0)
    turns = edges[:, 0] * following[:, 1] - edges[:, 1] * following[:, 0]
    if (turns < 0).all():
        raise SurfaceError(
            "The corners go round anticlockwise, which would mirror the surface. Give them "
            "clockwise, from the surface's top left. If the camera mirrors, pass --mirror."
        )
    if not (turns > 0.01 * np.hypot(*edges.T) * np.hypot(*following.T)).all():
        raise SurfaceError("The corners must go round a four-sided shape in order, clockwise.")
    side_pixels = np.hypot(*edges.T)
    if side_pixels.min() < _MIN_SIDE_PIXELS or side_pixels.max() < _MIN_PIXELS_PER_MM * max(
        size_mm
    ):
        raise SurfaceError(
            f"The corners are too close together for {size_mm[0]:g}×{size_mm[1]:g} mm. "
            "Mark the corners of the whole surface."
        )
    homography, _ = _fit(corners, UNIT_SQUARE * size_mm, None, 1)
    return _surface(Plane(*size_mm, homography), camera, None, None)


def _surface(
    plane: Plane, camera: CameraRecord, lens: LensRecord | None, error_mm: float | None
) -> Surface:
    return Surface(
        format=FORMAT,
        format_version=FORMAT_VERSION,
        width_mm=plane.width_mm,
        height_mm=plane.height_mm,
        camera=camera,
        homography=plane.homography.tolist(),
        lens=lens,
        error_mm=error_mm,
    )


def _fit(
    pixels: Points, targets: Points, lens: Lens | None, outlier: float
) -> tuple[NDArray[np.float64], Points]:
    """Return the homography from straightened `pixels` to `targets`, and each one's error."""
    straight = lens.straighten(pixels) if lens else pixels
    found, _ = cv2.findHomography(straight, targets, cv2.RANSAC, outlier)
    if found is None:
        raise SurfaceError("The corners don't lie on one flat surface.")
    homography = np.asarray(found / (found[2] @ (*straight.mean(axis=0), 1)), np.float64)
    return homography, np.hypot(*(Plane(1, 1, homography).to_mm(straight) - targets).T)


def _rms(errors: Points) -> float:
    return float(np.sqrt(np.mean(np.square(errors))))


def _movement(first: BoardView, second: BoardView) -> float:
    _, ours, theirs = np.intersect1d(first.ids, second.ids, return_indices=True)
    steps = np.hypot(*(first.pixels[ours] - second.pixels[theirs]).T)
    return float(np.median(steps)) if len(steps) else np.inf


def _at_rest(views: Sequence[BoardView], still_pixels: float) -> BoardView:
    """Join the views since the board last moved. A hand may hide other corners in each."""
    seen: defaultdict[int, list[Points]] = defaultdict(list)
    for view in reversed(views):
        if _movement(view, views[-1]) > still_pixels:
            break
        for corner, pixel in zip(view.ids, view.pixels, strict=True):
            seen[corner].append(pixel)
    return BoardView(tuple(seen), np.array([np.median(pixels, axis=0) for pixels in seen.values()]))


def _distinct(views: Sequence[BoardView], apart_pixels: float) -> list[BoardView]:
    kept: list[BoardView] = []
    for view in sorted(views, key=lambda view: -len(view.ids)):
        if len(kept) < _MAX_LENS_VIEWS and all(_movement(view, k) > apart_pixels for k in kept):
            kept.append(view)
    return kept


def _lens(views: Sequence[BoardView], camera: CameraRecord) -> LensRecord | None:
    """Return the lens's distortion, if the views are enough to show that it has some."""
    if len(views) < MIN_LENS_VIEWS:
        return None
    size = np.array([camera.width, camera.height])
    reach = max(np.hypot(*(view.pixels - size / 2).T).max() for view in views) / np.hypot(*size)
    flags = cv2.CALIB_USE_INTRINSIC_GUESS | cv2.CALIB_FIX_ASPECT_RATIO | cv2.CALIB_FIX_K3
    # A second term runs wild beyond the part of the frame that the board was seen in.
    flags |= cv2.CALIB_ZERO_TANGENT_DIST | (cv2.CALIB_FIX_K2 if reach < _REACH_FOR_K2 else 0)
    guess = LensRecord(focal_pixels=0.75 * size.max(), centre=(size / 2).tolist(), k1=0, k2=0)
    boards: list[Any] = [np.pad(v.squares, ((0, 0), (0, 1))).astype(np.float32) for v in views]
    pixels: list[Any] = [view.pixels.astype(np.float32) for view in views]
    _, matrix, distortion, _, _ = cv2.calibrateCamera(
        boards, pixels, size.tolist(), guess.scaled().matrix, np.zeros(5), flags=flags
    )
    k1, k2 = distortion.ravel()[:2].tolist()
    lens = LensRecord(focal_pixels=abs(matrix[0, 0]), centre=matrix[:2, 2].tolist(), k1=k1, k2=k2)
    bent, straightened = (
        _rms(np.concatenate([_fit(v.pixels, v.squares, each, _OUTLIER_SQUARES)[1] for v in views]))
        for each in (None, lens.scaled())
    )
    return lens if straightened < 0.9 * bent else None
