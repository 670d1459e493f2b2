"""`pvpp-train record`."""

import itertools
import logging
import math
import threading
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from pvpp import PvppError
from pvpp_runtime.commands.camera import with_camera_options
from pvpp_runtime.commands.signals import stop_on_signal
from pvpp_runtime.commands.terminal import announce
from pvpp_runtime.sources import CameraSettings, Source, open_source
from pvpp_train import record as recording

_log = logging.getLogger(__name__)


@with_camera_options
def record(
    folder: Annotated[
        Path, Argument(metavar="[FOLDER]", help="Where to add the recordings.")
    ] = Path("recordings"),
    source: Annotated[
        str, Option("--source", metavar="SOURCE", help="A camera, a stream or a video.")
    ] = "0",
    action: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="Only this prompt, as index_press_high. Can be repeated."),
    ] = None,
    seconds: Annotated[
        float | None, Option(min=0.1, help="How long each prompt is recorded: 4, or all of a file.")
    ] = None,
    ready: Annotated[
        float | None, Option(min=0, help="Unrecorded seconds before each: 2.8, or 0 for a file.")
    ] = None,
    *,
    settings: CameraSettings,
) -> None:
    """Prompt you through the paper's presses, and record them with their weak labels.

    Each run adds a numbered session to FOLDER. Ctrl-C ends it and keeps what was recorded.

    Examples:
      pvpp-train record my-desk
      pvpp-train record my-desk --source hard-index.mp4 --action index_press_high
    """
    actions = list(dict.fromkeys(name.casefold() for name in action or recording.USUAL_ACTIONS))
    if unknown := [name for name in actions if name not in recording.ACTIONS]:
        known = ", ".join(recording.ACTIONS)
        raise typer.BadParameter(f"{unknown[0]!r} isn't one of {known}.", param_hint="--action")
    opened = open_source(source, settings)
    if not opened.is_realtime and not (action and (seconds or len(actions) == 1)):
        raise typer.BadParameter(
            "a file can't follow prompts. Name what it shows with one --action, or with several "
            "and the --seconds that each lasts."
        )
    live = recording.SECONDS, recording.READY_SECONDS
    usual_seconds, usual_ready = live if opened.is_realtime else (math.inf, 0)
    script = recording.Script(
        actions, seconds or usual_seconds, usual_ready if ready is None else ready
    )
    counts = record_session(opened, script, folder, stop_on_signal())
    if unseen := [name for name, count in counts.items() if not count]:
        again = " ".join(f"--action {name}" for name in unseen)
        raise PvppError(
            f"No hand was seen during {len(unseen)} of {len(counts)} prompts. Keep the whole hand "
            f"in view and well lit, and record them again with: {again}"
        )


def record_session(
    source: Source, script: recording.Script, folder: Path, stop: threading.Event
) -> dict[str, int]:
    """Add a numbered session to `folder`, and return the frames of each prompt that was begun."""
    from pvpp_export.weights.hand_models import open_hand_models  # onnx is slow to import.

    session = _new_session(folder)
    try:
        wanted = itertools.takewhile(lambda _: not stop.is_set(), source.frames())
        with open_hand_models() as models:
            counts = recording.record(wanted, script, session, announce, models)
    finally:
        if not any(session.iterdir()):
            session.rmdir()
    if kept := [count for count in counts.values() if count]:
        _log.info(
            "%d frames for %d of %d prompts are in %s",
            sum(kept),
            len(kept),
            len(script.actions),
            session,
        )
    return counts


def _new_session(folder: Path) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    sessions = (folder / f"session-{number:03}" for number in itertools.count(1))
    session = next(path for path in sessions if not path.exists())
    session.mkdir()
    return session
