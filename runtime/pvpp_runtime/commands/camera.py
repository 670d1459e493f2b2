"""The options that set a camera up, for every command that takes a source."""

import functools
import inspect
import re
from collections.abc import Callable
from typing import Annotated, Any

import typer
from typer import Option

from pvpp_runtime.sources import CameraSettings

_DEFAULT_SIZE = f"{CameraSettings.width}x{CameraSettings.height}"


def with_camera_options(command: Callable[..., None]) -> Callable[..., None]:
    """Put the options of `_settings` in the place of a command's last parameter, `settings`."""
    *own, _ = inspect.signature(command, eval_str=True).parameters.values()
    added = inspect.signature(_settings, eval_str=True).parameters

    @functools.wraps(command)
    def gathering(*arguments: Any, **options: Any) -> None:
        settings = _settings(**{name: options.pop(name) for name in added.keys() & options})
        command(*arguments, **options, settings=settings)

    parameters = [*own, *added.values()]
    gathering.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    gathering.__annotations__ = {each.name: each.annotation for each in parameters}
    return gathering


def frame_size(size: str) -> tuple[int, int]:
    if not (sides := re.fullmatch(r"\s*([1-9]\d{0,4})\s*[xX×]\s*([1-9]\d{0,4})\s*", size)):
        raise typer.BadParameter(f"{size!r} isn't like {_DEFAULT_SIZE}.", param_hint="--size")
    return int(sides[1]), int(sides[2])


def _settings(
    size: Annotated[
        str, Option(metavar="WxH", help="The frame size to ask a camera for.")
    ] = _DEFAULT_SIZE,
    fps: Annotated[
        float, Option(min=1, max=1000, help="The frame rate to ask a camera for.")
    ] = CameraSettings.fps,
    focus: Annotated[float | None, Option(help="A fixed focus, in the camera's units.")] = None,
    exposure: Annotated[
        float | None, Option(help="A fixed exposure, in the camera's units.")
    ] = None,
    mirror: Annotated[bool, Option("--mirror", help="Flip frames left to right, first.")] = False,
    rotate: Annotated[int, Option(metavar="0|90|180|270", help="Turn frames clockwise.")] = 0,
) -> CameraSettings:
    if rotate % 90:
        raise typer.BadParameter("it must be 0, 90, 180 or 270.", param_hint="--rotate")
    return CameraSettings(*frame_size(size), fps, focus, exposure, mirror, rotate)
