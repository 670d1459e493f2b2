"""The tap test's sheet of targets: draws it for printing, and finds it on the surface."""

import cv2
import numpy as np
import PIL.Image
from PIL import ImageDraw, ImageFont

from pvpp import SurfaceError
from pvpp.frame import Image
from pvpp.results import Points
from pvpp_runtime.surface.board import find_markers, marker_dictionary
from pvpp_runtime.surface.file import Surface
from pvpp_runtime.surface.plane import UNIT_SQUARE
from pvpp_runtime.surface.printing import PRINTED_PIXELS_PER_MM, Paper, printed_page

SHEET_MM = (250, 175)
TARGETS_MM = np.array([(42.5 + 55 * column, y) for y in (60, 115) for column in range(4)])

_MARKER_MM = 30
_FIRST_MARKER = 40  # The board has those up to 34.
_MARKERS_MM = UNIT_SQUARE[:, None] * np.subtract(SHEET_MM, _MARKER_MM) + _MARKER_MM * UNIT_SQUARE
_RING_MM = 9  # Its radius. It shows all round a fingertip, which hides the cross.
_MAX_SCALE_ERROR = 0.15


def targets_picture(pixels_per_mm: int) -> PIL.Image.Image:
    sheet = PIL.Image.new("L", [pixels_per_mm * side for side in SHEET_MM], 255)
    for number, corners in enumerate((pixels_per_mm * _MARKERS_MM).astype(int).tolist()):
        side = pixels_per_mm * _MARKER_MM
        marker = cv2.aruco.generateImageMarker(marker_dictionary(), _FIRST_MARKER + number, side)
        sheet.paste(PIL.Image.fromarray(marker), tuple(corners[0]))
    pen, font = ImageDraw.Draw(sheet), ImageFont.load_default(8 * pixels_per_mm)
    radius, arm, width = _RING_MM * pixels_per_mm, 2 * pixels_per_mm, max(pixels_per_mm // 3, 1)
    for number, (x, y) in enumerate((pixels_per_mm * TARGETS_MM).tolist(), 1):
        pen.ellipse((x - radius, y - radius, x + radius, y + radius), outline=0, width=width)
        pen.line([(x - arm, y), (x + arm, y), (x, y), (x, y - arm), (x, y + arm)], 0, width)
        pen.text((x, y - radius - arm), str(number), 0, font, anchor="ms")
    return sheet


def targets_page(paper: Paper, file_format: str) -> bytes:
    note = "Print at 100%. Lay it flat on the surface, with its four corners in the camera's view."
    return printed_page(targets_picture(PRINTED_PIXELS_PER_MM), note, paper, file_format)


def find_targets(image: Image, surface: Surface) -> dict[int, Points]:
    """Return each target's number, with its place in the surface's mm. With no sheet, none.

    Raises:
        SurfaceError: the sheet shows only in part, is beside the surface, or has another size.
    """
    ids, corners = find_markers(image.pixels)
    ours = (ids >= _FIRST_MARKER) & (ids < _FIRST_MARKER + len(_MARKERS_MM))
    if not ours.any():
        return {}
    if len(set(ids[ours].tolist())) < 3:
        raise SurfaceError("The sheet's corners are hidden. Take your hand away, and start again.")
    printed = _MARKERS_MM[ids[ours] - _FIRST_MARKER].reshape(-1, 2) @ (1, 1j)
    seen = surface.plane(image.width, image.height).to_mm(corners[ours].reshape(-1, 2) + 0.5)
    # In complex numbers, a turn with a change of scale is a product.
    turn, shift = np.polyfit(printed, seen @ (1, 1j), 1)
    if abs(abs(turn) - 1) > _MAX_SCALE_ERROR:
        raise SurfaceError(
            f"On this surface the sheet measures {abs(turn):.0%} of its size. Print it at 100%, "
            "and check the size that the surface was calibrated with."
        )
    places = turn * (TARGETS_MM @ (1, 1j)) + shift
    targets = {
        number: place
        for number, place in enumerate(np.column_stack([places.real, places.imag]), 1)
        if (np.minimum(place, (surface.width_mm, surface.height_mm) - place) > _RING_MM).all()
    }
    if len(targets) < 2:
        raise SurfaceError("The sheet's targets are beside the surface. Lay it in the middle.")
    return targets
