"""`pvpp-run`."""

from __future__ import annotations

import json
import logging
import re
import sys
import threading
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Annotated, TextIO

from typer import Argument, Option

import pvpp
from pvpp import Estimator, Frame, PvppError, Result
from pvpp_runtime import load
from pvpp_runtime.commands import options
from pvpp_runtime.commands.terminal import run_command, stop_on_signal, track
from pvpp_runtime.decoding import decode
from pvpp_runtime.estimator import describe
from pvpp_runtime.files import replacing
from pvpp_runtime.overlay import draw_overlay
from pvpp_runtime.sources import CameraSettings, Source, Take, open_source
from pvpp_runtime.writers import open_writer

_log = logging.getLogger(__name__)


def run(
    target: Annotated[
        str, Argument(metavar="BUNDLE|HOST:PORT", help="A bundle to run here, or a server.")
    ],
    source: Annotated[
        str,
        Argument(metavar="SOURCE", help="A picture, video, folder, camera index, URL, or sample."),
    ],
    jsonl: Annotated[
        Path | None, Option(metavar="FILE", help="Write a JSON line for each frame; - is stdout.")
    ] = None,
    overlay: Annotated[
        Path | None, Option(metavar="FILE", help="Draw the results: a picture, video or folder.")
    ] = None,
    backend: options.BackendOption = "auto",
    precision: options.PrecisionOption = "auto",
    size: options.SizeOption = options.DEFAULT_SIZE,
    fps: options.FpsOption = CameraSettings.fps,
    focus: options.FocusOption = None,
    exposure: options.ExposureOption = None,
    mirror: options.MirrorOption = False,
    rotate: options.RotateOption = 0,
) -> None:
    """Estimate pressure in a source's frames. With no output named, print JSON lines.

    Ctrl-C ends the run and keeps what was written.

    Examples:
      pvpp-run pvpp-bundle press.jpg --overlay press.png
      pvpp-run 127.0.0.1:50051 clip.mp4 --jsonl clip.jsonl --overlay drawn.mp4
      pvpp-run pvpp-bundle 0 --size 1280x720
    """
    footage = open_source(
        source, options.camera_settings(size, fps, focus, exposure, mirror, rotate)
    )
    options.check_json_path(jsonl, "--jsonl")
    to_stdout = jsonl == Path("-") or not (jsonl or overlay)
    _check_outputs([path for path in (None if to_stdout else jsonl, overlay) if path], footage)
    total = footage.count_frames()
    frames = with_hands = with_contact = 0
    failure = None
    with ExitStack() as stack:
        draw = overlay and stack.enter_context(open_writer(overlay, one_frame=total == 1))
        lines = sys.stdout if to_stdout else jsonl and _open_lines(jsonl, stack)
        estimator = stack.enter_context(_open_estimator(target, backend, precision))
        notice, stop = estimator.info().weights_notice, stop_on_signal()
        results = _estimate_all(estimator, footage, stop, maps=bool(draw))
        try:
            for name, frame, result in results if to_stdout else track(results, "Running", total):
                if lines:
                    print(json.dumps({"source": name, **result.to_dict()}), file=lines, flush=True)
                if draw:
                    draw(draw_overlay(decode(frame), result, notice), result.capture_time_ns)
                frames += 1
                with_hands += bool(result.hands)
                with_contact += any(hand.peaks for hand in result.hands)
        except (PvppError, BrokenPipeError) as error:
            if not frames:
                raise
            failure = error  # A live source can't be read again, so what it gave is kept.
    _log.info("%d frames: %d with hands, %d with contact", frames, with_hands, with_contact)
    if stop.is_set() and total:
        _log.warning("Stopped after %d of %d frames.", frames, total)
    if failure:
        raise failure


def _check_outputs(outputs: list[Path], source: Source) -> None:
    taken = {path.resolve() for path in source.files}
    for path in outputs:
        if path.resolve() in taken:
            raise PvppError(
                f"{path} is named twice, and would be overwritten. Choose another name."
            )
        taken.add(path.resolve())


def _open_lines(path: Path, stack: ExitStack) -> TextIO:
    return stack.enter_context(stack.enter_context(replacing(path)).open("w", encoding="utf-8"))


def _open_estimator(target: str, backend: str, precision: str) -> Estimator:
    if Path(target).exists() or not re.fullmatch(r".+:\d+/?", target):
        return load(target, backend=backend, precision=precision)
    with ExitStack() as stack:
        estimator = stack.enter_context(pvpp.connect(target))
        info = estimator.info()
        if backend not in ("auto", info.backend) or precision not in ("auto", info.precision):
            raise PvppError(
                f"{target} runs {describe(info)}. Give --backend and --precision to pvpp-serve."
            )
        _log.info("%s runs %s", target, describe(info))
        stack.pop_all()
        return estimator


def _estimate_all(
    estimator: Estimator, source: Source, stop: threading.Event, *, maps: bool
) -> Iterator[tuple[str, Frame, Result]]:
    """Yield each result with its take's name and its frame, numbered through the whole source."""
    waiting: deque[Frame] = deque()

    def feed(take: Take) -> Iterator[Frame]:
        for frame in take.frames:
            waiting.append(frame)
            yield frame
            if stop.is_set():
                return

    number = 0
    for take in source.takes():
        for result in estimator.stream(feed(take), maps=maps):
            yield take.name, waiting.popleft(), replace(result, frame_number=number)
            number += 1
        if stop.is_set():
            return


def main() -> None:
    run_command(run)
