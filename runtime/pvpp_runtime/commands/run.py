"""`pvpp-run`."""

import json
import logging
import sys
import threading
import time
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Annotated, TextIO

from typer import Argument, Exit, Option

import pvpp
from pvpp import Estimator, Intent, PvppError
from pvpp_runtime import load
from pvpp_runtime.bundle import is_bundle
from pvpp_runtime.commands import options
from pvpp_runtime.commands.camera import with_camera_options
from pvpp_runtime.commands.overlay import draw_overlay
from pvpp_runtime.commands.program import Program
from pvpp_runtime.commands.running import Stream, run_source
from pvpp_runtime.commands.signals import stop_on_signal
from pvpp_runtime.commands.terminal import track
from pvpp_runtime.commands.writers import open_writer
from pvpp_runtime.estimator import describe
from pvpp_runtime.sources import CameraSettings, open_source
from pvpp_runtime.sources.calibration import as_calibrated
from pvpp_runtime.steps.alerts.log import AlertLog
from pvpp_runtime.steps.decode import decode
from pvpp_runtime.storage.files import replacing
from pvpp_runtime.surface import Surface

_log = logging.getLogger(__name__)

_LAST_ANSWERS_SECONDS = 3


@with_camera_options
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
    parts: Annotated[bool, Option("--parts", help="Add which parts of each hand touch.")] = False,
    forecast: Annotated[
        int | None, Option(metavar="16|30", help="Add each hand's next steps, and hints.")
    ] = None,
    surface: options.SurfaceOption = None,
    sensitivity: options.SensitivityOption = None,
    glass: options.GlassOption = False,
    token_file: options.TokenFileOption = None,
    tls: options.TlsOption = None,
    tls_ca: options.TlsCaOption = None,
    backend: options.BackendOption = "auto",
    precision: options.PrecisionOption = "auto",
    *,
    settings: CameraSettings,
) -> None:
    """Find touches and pressure in a source's frames. With no output named, print JSON lines.

    Ctrl-C ends the run and keeps what was written.

    Examples:
      pvpp-run pvpp-bundle press.jpg --overlay press.png
      pvpp-run 127.0.0.1:50051 clip.mp4 --jsonl clip.jsonl --overlay drawn.mp4
      pvpp-run pvpp-bundle 0 --size 1280x720 --surface surface.json
    """
    if is_bundle(source) and not is_bundle(target):
        raise PvppError(f"{source} is a bundle. Name it first, and then the source.")
    footage = open_source(source, settings)
    if calibrated := Surface.open(surface) if surface else None:
        footage = as_calibrated(footage, calibrated)
    options.check_text_path(jsonl, "--jsonl")
    to_stdout = jsonl == Path("-") or not (jsonl or overlay)
    outputs = [None if to_stdout else jsonl, overlay]
    options.check_outputs(outputs, [*footage.files, surface, token_file, tls_ca])
    total, intent = footage.count_frames(), forecast is not None and Intent(forecast)
    frames = with_hands = with_contact = beside = 0
    failure = None
    with ExitStack() as stack:
        draw = overlay and stack.enter_context(open_writer(overlay, one_frame=total == 1))
        lines = sys.stdout if to_stdout else jsonl and _open_lines(jsonl, stack)
        if not options.is_address(target):
            local = load(
                target, backend=backend, precision=precision, glass=glass, sensitivity=sensitivity
            )
            estimator: Estimator = stack.enter_context(local)
        elif glass:
            raise PvppError("Give --glass to pvpp-serve, which looks for the hands.")
        elif sensitivity is not None and not calibrated:
            raise PvppError("Give --sensitivity to pvpp-serve, or add --surface here.")
        else:
            token = options.read_token(token_file)
            estimator = stack.enter_context(pvpp.connect(target, token=token, tls=tls_ca or tls))
            options.check_running(target, estimator.info(), backend, precision)
            _log.info("%s runs %s", target, describe(estimator.info()))
        stream: Stream = partial(
            estimator.stream,
            maps=bool(draw),
            parts=parts,
            forecast=intent,
            hints=bool(intent),
            surface=calibrated.with_sensitivity(sensitivity).text().encode()
            if calibrated
            else True,
        )
        notice, stop = estimator.info().weights_notice, stop_on_signal()
        if options.is_address(target):  # A server that is away would be waited for.
            threading.Thread(
                target=_close_when_stopped, args=(estimator, stop), daemon=True
            ).start()
        results, alert_log = run_source(stream, footage, stop), AlertLog()
        try:
            for name, frame, result in results if to_stdout else track(results, "Running", total):
                if lines:
                    print(json.dumps({"source": name, **result.to_dict()}), file=lines, flush=True)
                alert_log.update(result)
                if frame is None:
                    continue
                if draw:
                    draw(draw_overlay(decode(frame), result, notice), result.capture_time_ns)
                frames += 1
                with_hands += bool(result.hands)
                with_contact += any(hand.peaks for hand in result.hands)
                beside += bool(calibrated and calibrated.is_missed_in(result))
        except (PvppError, BrokenPipeError) as error:
            if not frames:
                raise
            failure = error  # A live source can't be read again, so what it gave is kept.
    noun = "frame" if frames == 1 else "frames"
    _log.info("%d %s: %d with hands, %d with contact", frames, noun, with_hands, with_contact)
    if beside:
        _log.info("In %d of those, all contact was beside the surface.", beside)
    if frames == footage.count_takes() > 1 and with_contact:
        _log.info(
            "Each picture stands alone, so it gives no touch. For one take, name numbered frames "
            "as in take/%04d.png."
        )
    if failure:
        raise failure
    if stop.is_set() and not footage.is_realtime:
        _log.warning("Stopped before the end of %s.", footage.name)
        raise Exit(130)


def _close_when_stopped(estimator: Estimator, stop: threading.Event) -> None:
    stop.wait()
    time.sleep(_LAST_ANSWERS_SECONDS)
    estimator.close()


def _open_lines(path: Path, stack: ExitStack) -> TextIO:
    return stack.enter_context(stack.enter_context(replacing(path)).open("w", encoding="utf-8"))


main = Program(run)
