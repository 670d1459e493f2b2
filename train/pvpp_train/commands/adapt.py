"""`pvpp-train adapt`."""

import logging
import shlex
import shutil
import threading
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from pvpp import PvppError
from pvpp_bench.data import RecordedFootage, find_recordings
from pvpp_runtime.backends import cpu_backend
from pvpp_runtime.bundle.manifest import DEFAULT_FLOOR
from pvpp_runtime.commands.camera import with_camera_options
from pvpp_runtime.commands.options import GlassOption
from pvpp_runtime.commands.terminal import Table, print_table, report_console
from pvpp_runtime.sources import CameraSettings, open_source
from pvpp_runtime.text import printable
from pvpp_train import record as recording
from pvpp_train.commands import options
from pvpp_train.commands.record import record_session
from pvpp_train.recipe import ADAPTING_COMPACT, ADAPTING_LARGE

_log = logging.getLogger(__name__)

_ROWS = {
    "finger_recall": "Pressing fingers that are found",
    "finger_false_positive_rate": "Hovering fingers taken for touches",
    "finger_f1": "F1",
}


@with_camera_options
def adapt(
    folder: Annotated[
        Path, Argument(metavar="[FOLDER]", help="Where the recordings are kept.")
    ] = Path("recordings"),
    checkpoint: Annotated[
        str, Option(metavar="paper|demo|PATH", help="The weights that you use now.")
    ] = "paper",
    source: Annotated[str, Option("--source", metavar="SOURCE", help="The camera.")] = "0",
    record: Annotated[
        bool, Option(help="Record the prompts first, or use only what FOLDER holds.")
    ] = True,
    output: Annotated[
        Path, Option("--output", "-o", metavar="BUNDLE", help="The new bundle's folder.")
    ] = Path("adapted-bundle"),
    steps: Annotated[
        int | None,
        Option(
            min=1,
            help=f"{ADAPTING_COMPACT.steps} for the compact network, or {ADAPTING_LARGE.steps}.",
        ),
    ] = None,
    glass: GlassOption = False,
    overwrite: options.OverwriteOption = False,
    *,
    settings: CameraSettings,
) -> None:
    """Teach the network your desk: record prompts, fit, judge, and export a new bundle.

    The prompts take three minutes. If the new weights are no better on the takes that are held
    out, no bundle is written, and the status is 1. To resume a run, repeat its command.

    Examples:
      pvpp-train adapt --checkpoint demo
      pvpp-train adapt my-desk --no-record --checkpoint paper -o desk-bundle
    """
    weights = Path(f"{output.resolve()}.safetensors")
    candidate = folder / f"fitting-{weights.name}"
    options.check_output(weights, overwrite=overwrite)
    if output.exists() and not overwrite:
        raise PvppError(f"{output} exists. Choose another name with -o, or pass --overwrite.")

    from pvpp_export.bundle.writer import BundleWriter
    from pvpp_export.export import export
    from pvpp_export.weights.named import open_checkpoint, read_forecaster
    from pvpp_train import adapt as adapting
    from pvpp_train.progress import RunFolder

    # Whatever can be refused is refused before anyone spends three minutes on the prompts.
    BundleWriter(output)
    start = open_checkpoint(checkpoint)
    if record and not RunFolder(candidate.with_suffix(".run")).state.exists():
        _record(source, settings, folder)
    recordings = find_recordings(folder)
    outcome = adapting.adapt(start, recordings, candidate, steps, glass)
    rows = [(name, *(f"{scores[key]:.3f}" for scores in outcome)) for key, name in _ROWS.items()]
    print_table(Table(("On held-out takes", "before", "after"), rows), report_console)
    if not adapting.is_better(outcome):
        candidate.unlink()
        raise PvppError(
            f"The new weights are no better, so keep {start.weights.name}. Check the camera's "
            "placement and the light, or run this again to add more takes."
        )
    weights.parent.mkdir(parents=True, exist_ok=True)
    shutil.move(candidate, weights)
    by_hand = (
        "pvpp-export",
        "--checkpoint",
        weights,
        "--calib",
        folder,
        "-o",
        output,
        *["--glass"] * glass,
    )
    _log.info("Exporting. If that stops, finish with `%s`.", shlex.join(map(str, by_hand)))
    footage = [RecordedFootage(printable(folder.resolve().name), recordings)]
    export(
        open_checkpoint(str(weights)),
        "int8",
        footage,
        DEFAULT_FLOOR,
        cpu_backend("auto"),
        output,
        forecaster=read_forecaster("demo"),
        glass=glass,
    )
    _log.info(
        "Serve it with `pvpp-serve %s`, and take the tap test again.", shlex.quote(str(output))
    )


def _record(source: str, settings: CameraSettings, folder: Path) -> None:
    camera = open_source(source, settings)
    if not camera.is_realtime:
        raise typer.BadParameter(
            "a file can't follow prompts. Add it with `pvpp-train record`, and pass --no-record.",
            param_hint="--source",
        )
    script = recording.Script(recording.USUAL_ACTIONS, recording.SECONDS, recording.READY_SECONDS)
    record_session(camera, script, folder, threading.Event())
