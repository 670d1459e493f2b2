"""`pvpp-train simulate`."""

import logging
import re
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from pvpp_runtime.commands.camera import frame_size
from pvpp_runtime.sources.source import VIDEO_SUFFIXES
from pvpp_train.commands import options
from pvpp_train.simulator.activities import Activity
from pvpp_train.simulator.assets import load_assets
from pvpp_train.simulator.output import write_crops, write_scenes, write_video
from pvpp_train.simulator.scene import Plan, Renderer, Setting, make_scene
from pvpp_train.simulator.truth import true_surface
from pvpp_train.store import STORE_SUFFIX

_log = logging.getLogger(__name__)

_SIDES = range(120, 4097)


def simulate(
    output: Annotated[
        Path,
        Argument(
            metavar="[FOLDER|VIDEO|CROPS.db]",
            help="A video gets no labels. A .db file gets 8 training crops of each scene.",
        ),
    ] = Path("simulated"),
    scenes: Annotated[int, Option(min=1, max=100_000, help="How many clips.")] = 20,
    seconds: Annotated[float, Option(min=0.1, max=600, help="Of each clip.")] = Plan.seconds,
    fps: Annotated[float, Option(min=0.1, max=240, help="For training, 3 is plenty.")] = 30,
    size: Annotated[str, Option(metavar="WxH", help="Of a frame.")] = "{}x{}".format(*Plan.size),
    activity: Annotated[Activity | None, Option(help="Only this. A tour has some of each.")] = None,
    hands: Annotated[int | None, Option(min=1, max=2, help="Always so many.")] = None,
    setting: Annotated[
        Setting,
        Option(
            help="A studio has plain surfaces in white light, the wild has patterned ones in "
            "tinted light, and any is either. The wide world adds low cameras, "
            "curled fingers, light taps, hard light and paper."
        ),
    ] = Plan.setting,
    renderer: Annotated[
        Renderer, Option(help="The path tracer is slower, and has true shadows and bounced light.")
    ] = Plan.renderer,
    assets: Annotated[
        list[Path] | None,
        Option(
            metavar="FOLDER",
            exists=True,
            file_okay=False,
            help="More hands and JPEGs for the wide world. Can be repeated.",
        ),
    ] = None,
    bearing: Annotated[
        str,
        Option(
            metavar="DEGREES|any",
            help="Where the camera stands: 0 faces the person, and 180 is behind them.",
        ),
    ] = "0",
    projected: Annotated[
        float | None, Option(min=0, max=0.9, help="A projected interface's share of the light.")
    ] = None,
    weak: Annotated[bool, Option("--weak", help="Follow prompts, with no sensor.")] = False,
    surface: Annotated[
        Path | None,
        Option(metavar="FILE", help="For a video of one scene: write its true surface."),
    ] = None,
    seed: options.SeedOption = 0,
) -> None:
    """Draw clips of a 3D hand, with true pressure, landmarks, touches and camera pose.

    To finish a folder or add scenes to it, repeat the command.

    Examples:
      pvpp-train simulate scenes --scenes 1000 --fps 3
      pvpp-train simulate typing --activity type --hands 2 --seed 1
      pvpp-train simulate crops.db --scenes 4000 --setting wide --renderer path
      pvpp-train simulate look.mp4 --scenes 3
      pvpp-train simulate desk.mp4 --scenes 1 --activity tour --surface desk.json
    """
    width, height = frame_size(size)
    if width not in _SIDES or height not in _SIDES:
        raise typer.BadParameter(
            f"each side must be {_SIDES[0]} to {_SIDES[-1]}.", param_hint="--size"
        )
    if weak and (activity or hands == 2):
        raise typer.BadParameter(
            "one hand follows a prompt: leave out --activity and --hands.", param_hint="--weak"
        )
    if assets and setting != "wide":
        raise typer.BadParameter("only --setting wide uses them.", param_hint="--assets")
    if bearing != "0" and setting == "wide":
        raise typer.BadParameter(
            "the wide world has cameras on every side.", param_hint="--bearing"
        )
    if weak and output.suffix == STORE_SUFFIX:
        raise typer.BadParameter("crops are fully labelled. Name a folder.", param_hint="--weak")
    folders = tuple(str(folder.resolve()) for folder in assets or ())
    load_assets(folders)  # A fault in them shows now, and not in each worker.
    world = setting, weak, _bearing_degrees(bearing), projected, folders, renderer
    plan = Plan(seed, seconds, (width, height), activity, hands, *world)
    is_video = output.suffix.lower() in VIDEO_SUFFIXES
    if surface and not (is_video and scenes == 1):
        raise typer.BadParameter(
            "each scene has its own camera, so name a video and --scenes 1.", param_hint="--surface"
        )
    if output.suffix == STORE_SUFFIX:
        write_crops(output, plan, scenes)
    elif not is_video:
        write_scenes(output, plan, scenes, fps)
    elif taken := next((path for path in (output, surface) if path and path.exists()), None):
        raise typer.BadParameter(f"{taken} exists. Choose another name.")
    else:
        drawn = (make_scene(plan, number) for number in range(scenes))
        write_video(output, drawn, fps, scenes * round(seconds * fps))
        if surface:
            true_surface(make_scene(plan, 0).camera).save(surface)
    _log.info("Wrote %s", output)


def _bearing_degrees(text: str) -> float | None:
    if not re.fullmatch(r"any|-?\d{1,3}(\.\d+)?", text):
        raise typer.BadParameter("give a number of degrees, or any.", param_hint="--bearing")
    return None if text == "any" else float(text)
