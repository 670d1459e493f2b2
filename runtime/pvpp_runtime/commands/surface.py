"""`pvpp-surface`."""

import itertools
import logging
import math
import re
import shlex
from collections.abc import Callable, Generator, Iterable
from contextlib import closing
from pathlib import Path
from typing import Annotated, get_args

import numpy as np
import typer
from typer import Argument, Option

from pvpp import Frame, SourceError, SurfaceError
from pvpp.frame import Image
from pvpp_runtime.commands.camera import with_camera_options
from pvpp_runtime.commands.options import is_surface_file
from pvpp_runtime.commands.program import Program
from pvpp_runtime.commands.terminal import announce, track
from pvpp_runtime.sources import CameraSettings, Source, open_source
from pvpp_runtime.sources.calibration import camera_record
from pvpp_runtime.sources.guided import Prompt, prompted
from pvpp_runtime.sources.latest import LatestFrameReader
from pvpp_runtime.steps.decode import decode
from pvpp_runtime.storage.files import write_whole
from pvpp_runtime.surface import Surface
from pvpp_runtime.surface import board as charuco
from pvpp_runtime.surface import calibrate as fitting
from pvpp_runtime.surface.file import MAX_SIDE_MM, MIN_SIDE_MM
from pvpp_runtime.surface.printing import Paper
from pvpp_runtime.surface.targets import targets_page

_log = logging.getLogger(__name__)

_ABOUT = """Tie the camera to your surface, so that touches come in millimetres and newtons.

Examples:
  pvpp-surface board
  pvpp-surface calibrate 0 --area 400x300
  pvpp-serve --source 0 --surface surface.json
"""
_FOR_THE_LENS = (
    Prompt("Show the board all over the picture, out to its corners, slowly, at many tilts", 20),
    Prompt("Lay the board flat in the middle of the surface", 6),
)
_AT_REST = Prompt("Leave the board still", 2)
_MAX_SEARCHED_FRAMES = 150

_SourceArgument = Annotated[
    str, Argument(metavar="SOURCE", help="The camera, or pictures or a video from it.")
]
_PaperOption = Annotated[
    Paper, Option(metavar="a4|letter", case_sensitive=False, help="The page's size.")
]
_OutputOption = Annotated[Path, Option("--output", "-o", metavar="FILE", help="What to write.")]


def board(
    output: Annotated[Path, Argument(metavar="[FILE]", help="A PDF or a PNG.")] = Path("board.pdf"),
    paper: _PaperOption = "a4",
) -> None:
    """Write the ChArUco board, to print at 100%.

    Examples:
      pvpp-surface board --paper letter
    """
    _write_page(charuco.board_page, output, paper)
    _log.info(
        "Wrote %s. Print it at 100%%, so that each square is %g mm.", output, charuco.SQUARE_MM
    )


def targets(
    output: Annotated[Path, Argument(metavar="[FILE]", help="A PDF or a PNG.")] = Path(
        "targets.pdf"
    ),
    paper: _PaperOption = "a4",
) -> None:
    """Write the tap test's sheet of targets, to print at 100%.

    Examples:
      pvpp-surface targets --paper letter
    """
    _write_page(targets_page, output, paper)
    _log.info("Wrote %s. Print it at 100%%, and run `pvpp-bench --touch`.", output)


@with_camera_options
def calibrate(
    source: _SourceArgument = "0",
    output: _OutputOption = Path("surface.json"),
    area: Annotated[
        str | None,
        Option(metavar="WxH", help="The surface in mm, around the board. Else the board."),
    ] = None,
    square_mm: Annotated[
        float, Option(min=5, max=500, help="A square's side, as it came out of the printer.")
    ] = charuco.SQUARE_MM,
    lens: Annotated[
        bool, Option("--lens", help="With a camera: first wave the board, to undistort.")
    ] = False,
    *,
    settings: CameraSettings,
) -> None:
    """Find the printed board on the surface, and write a surface file.

    The board must lie on the surface in the last frame. If it shows in six or more other places
    before that, the lens's distortion is measured too.

    Examples:
      pvpp-surface calibrate 0 --area 400x300
      pvpp-surface calibrate board.jpg -o desk.json
    """
    size_mm = _millimetres(area) if area else None
    _check_output(output)
    opened = open_source(source, settings)
    # A thread that is still inside OpenCV's read when Python exits would abort the process.
    with closing(_frames_to_search(opened, lens)) as frames:
        views, last = _find_views(frames, opened.name)
    camera = camera_record(opened, last.width, last.height)
    surface = fitting.from_board(views, camera, square_mm, size_mm)
    _log.info("The board fits to %.2f mm RMS.", surface.error_mm)
    if surface.lens:
        _log.info("The lens's distortion is corrected (k1 = %.3f).", surface.lens.k1)
    elif lens:
        _log.info("The lens bends nothing that shows, or the board was seen in too few places.")
    if surface.width_mm * surface.height_mm < math.prod(charuco.SQUARES) * square_mm**2 / 4:
        _log.warning("The surface is far smaller than the board. Is --area in millimetres?")
    _save(surface.with_view_of(last, views[-1].sheet_outline()), output)


@with_camera_options
def corners(
    source: _SourceArgument,
    points: Annotated[
        list[str],
        Argument(
            metavar="X,Y X,Y X,Y X,Y", help="In pixels, clockwise from the surface's top left."
        ),
    ],
    area: Annotated[str, Option(metavar="WxH", help="The surface's size in mm.")],
    output: _OutputOption = Path("surface.json"),
    *,
    settings: CameraSettings,
) -> None:
    """Write a surface file from the pixels of a rectangle's four corners, with no board.

    Examples:
      pvpp-surface corners desk.jpg 410,220 1490,230 1720,900 190,880 --area 400x300
    """
    number = r"-?\d{1,6}(?:\.\d+)?"
    text = " ".join(points)
    pairs = re.findall(rf"({number})\s*,\s*({number})", text)
    if len(pairs) != 4 or len(re.findall(number, text)) != 8:
        raise typer.BadParameter("give four corners, each as X,Y.")
    size_mm = _millimetres(area)
    _check_output(output)
    opened = open_source(source, settings)
    if not (first := next(opened.frames(), None)):
        raise SourceError(f"{opened.name} has no frame.")
    image = decode(first)
    camera = camera_record(opened, image.width, image.height)
    pixels, size = np.array(pairs, float), (image.width, image.height)
    surface = fitting.from_corners(pixels, camera, size_mm)
    for x, y in pixels[((pixels < 0) | (pixels > size)).any(axis=1)]:
        _log.warning("The corner %g,%g is outside this %d×%d picture.", x, y, *size)
    _save(surface.with_view_of(image), output)


def _write_page(draw: Callable[[Paper, str], bytes], output: Path, paper: Paper) -> None:
    if output.suffix.lower() not in (".pdf", ".png"):
        raise typer.BadParameter(f"{output} must end in .pdf or .png.")
    ours = (draw(each, output.suffix[1:]) for each in get_args(Paper))
    if output.exists() and output.read_bytes() not in ours:
        raise SurfaceError(f"{output} exists. Name another file.")
    write_whole(output, draw(paper, output.suffix[1:]))


def _frames_to_search(source: Source, lens: bool) -> Generator[Frame, None, None]:
    if source.is_realtime:
        prompts = [*_FOR_THE_LENS, _AT_REST] if lens else [_AT_REST]
        with LatestFrameReader(source.frames(), source.name) as camera:
            newest = (captured.frame for captured in camera)
            yield from (moment.frame for moment in prompted(newest, announce, prompts))
        return
    total = source.count_frames()
    frames = track(source.frames(), "Looking for the board", total)
    stride = (total or 0) // _MAX_SEARCHED_FRAMES + 1
    for number, (frame, following) in enumerate(
        itertools.pairwise(itertools.chain(frames, [None]))
    ):
        # The last frame always counts, as it shows where the board ended up.
        if frame and (number % stride == 0 or following is None):
            yield frame


def _find_views(frames: Iterable[Frame], name: str) -> tuple[list[charuco.BoardView], Image]:
    views: list[charuco.BoardView] = []
    image: Image | None = None
    view = None
    for frame in frames:
        before, image = image, decode(frame)
        if before and before.pixels.shape != image.pixels.shape:
            raise SurfaceError(f"The pictures in {name} differ in size. Use one camera's.")
        if view := charuco.find_board(image):
            views.append(view)
    if image and view:
        return views, image
    raise charuco.no_board(image, f"The last frame of {name}")


def _millimetres(area: str) -> tuple[float, float]:
    sides = re.fullmatch(r"\s*(\d+\.?\d*)\s*[xX×]\s*(\d+\.?\d*)\s*(mm)?\s*", area)
    if not sides or not all(
        MIN_SIDE_MM <= float(side) <= MAX_SIDE_MM for side in sides.group(1, 2)
    ):
        raise typer.BadParameter(
            f"give millimetres from {MIN_SIDE_MM} to {MAX_SIDE_MM}, like 400x300.",
            param_hint="--area",
        )
    return float(sides[1]), float(sides[2])


def _check_output(path: Path) -> None:
    if path.is_file() and not is_surface_file(path):
        raise SurfaceError(f"{path} is no surface file, so it won't be overwritten.")


def _save(surface: Surface, path: Path) -> None:
    if not (share := surface.share_in_view()):
        raise SurfaceError("The camera sees none of this surface. Check its corners and its size.")
    if share < 0.5:
        _log.warning("The camera sees only %.0f%% of this surface.", 100 * share)
    if previous := surface.replace_file(path):
        _log.info("The earlier calibration is kept in %s.", previous)
    _log.info(
        "Wrote %s, for %g×%g mm. Start pvpp-serve anew with --surface %s.",
        *(path, surface.width_mm, surface.height_mm, shlex.quote(str(path))),
    )


main = Program(board, calibrate, corners, targets, about=_ABOUT)
