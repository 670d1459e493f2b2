"""What a caller wants in its results."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple, TypeAlias

from pvpp.errors import InvalidFrameError, SurfaceError
from pvpp.forecast import Intent
from pvpp.frame import Frame

MAX_SURFACE_BYTES = 2**16

Forecasting: TypeAlias = "bool | Intent | Callable[[], Intent]"
"""True is `Intent()`. A function is called for each frame."""

SurfaceChoice: TypeAlias = "bool | bytes | str | os.PathLike[str]"
"""True is the estimator's own surface, if it has one, and False is none. Anything else is a
surface file's path or its contents."""


@dataclass(frozen=True)
class ResultOptions:
    maps: bool = True
    surface_image: bool = False
    parts: bool = False
    hints: bool = False
    stage_times: bool = False
    intent: Intent | None = None
    hands: bool = True

    def with_forecast(self, forecast: Forecasting) -> ResultOptions:
        """Return these options with the intent that `forecast` has now."""
        intent = forecast() if callable(forecast) else Intent() if forecast is True else forecast
        if intent and not isinstance(intent, Intent):
            raise InvalidFrameError(f"forecast= takes True or a pvpp.Intent, not {intent!r}.")
        return replace(self, intent=intent) if intent else self


class Request(NamedTuple):
    frame: Frame
    options: ResultOptions = ResultOptions()
    dropped_frames: int = 0
    """How many of a camera's frames were passed over just before this one."""


def with_options(
    frames: Iterable[Frame], options: ResultOptions, forecast: Forecasting
) -> Iterator[Request]:
    return (Request(frame, options.with_forecast(forecast)) for frame in frames)


def read_surface(choice: SurfaceChoice) -> bool | bytes:
    """Replace a path by its file's contents, which are checked where they are used."""
    if isinstance(choice, bool | bytes):
        return choice
    try:
        with Path(choice).open("rb") as file:
            return file.read(MAX_SURFACE_BYTES + 1)
    except OSError as error:
        raise SurfaceError(f"The surface file {choice} can't be read: {error.strerror}.") from error
