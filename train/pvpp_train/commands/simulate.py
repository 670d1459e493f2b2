"""`pvpp-train simulate`."""

import logging
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from pvpp_runtime.commands.camera import frame_size
from pvpp_runtime.sources.source import VIDEO_SUFFIXES
from pvpp_train.commands import options
from pvpp_train.simulator.activities import Activity
from pvpp_train.simulator.output import write_scenes, write_video
from pvpp_train.simulator.scene import Plan, Setting, make_scene
from pvpp_train.simulator.truth import true_surface

_log = logging.getLogger(__name__)

_SIDES = range(120, 4097)


def simulate(
    output: Annotated[
        Path, Argument(metavar="[FOLDER|VIDEO]", help="A video gets no labels.")
    ] = Path("simulated"),
    scenes: Annotated[int, Option(min=1, max=100_000, help="How many clips.")] = 20,
    seconds: Annotated[float, Option(min=0.1, max=600, help="Of each clip.")] = Plan.seconds,
    fps: Annotated[float, Option(min=0.1, max=240, help="For training, 3 is plenty.")] = 30,
    size: Annotated[str, Option(metavar="WxH", help="Of a frame.")] = "{}x{}".format(*Plan.size),
    activity: Annotated[Activity | None, Option(help="Only this. A tour has some of each.")] = None,
    hands: Annotated[int | None, Option(min=1, max=2, help="Always so many.")] = None,
    setting: Annotated[
        Setting, Option(help="A studio has plain surfaces in white light, and the wild the rest.")
    ] = Plan.setting,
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
    plan = Plan(seed, seconds, (width, height), activity, hands, setting, weak)
    is_video = output.suffix.lower() in VIDEO_SUFFIXES
    if surface and not (is_video and scenes == 1):
        raise typer.BadParameter(
            "each scene has its own camera, so name a video and --scenes 1.", param_hint="--surface"
        )
    if not is_video:
        write_scenes(output, plan, scenes, fps)
    elif taken := next((path for path in (output, surface) if path and path.exists()), None):
        raise typer.BadParameter(f"{taken} exists. Choose another name.")
    else:
        drawn = (make_scene(plan, number) for number in range(scenes))
        write_video(output, drawn, fps, scenes * round(seconds * fps))
        if surface:
            true_surface(make_scene(plan, 0).camera).save(surface)
    _log.info("Wrote %s", output)
