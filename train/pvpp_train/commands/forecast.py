"""`pvpp-train forecast`."""

import logging
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import pvpp_runtime
from pvpp import PvppError
from pvpp_bench.data import open_footage
from pvpp_bench.data.tracks import Track, divide_by_origin, tracked, true_tracks
from pvpp_runtime.bundle import DEFAULT_BUNDLE
from pvpp_runtime.commands.options import GlassOption
from pvpp_runtime.commands.terminal import track
from pvpp_runtime.sources import CameraSettings
from pvpp_runtime.steps.forecast.model import Forecaster
from pvpp_runtime.storage.files import write_whole
from pvpp_train.commands import options
from pvpp_train.cores import on_every_core
from pvpp_train.simulator.tracks import simulate_tracks

_log = logging.getLogger(__name__)

_FOOTAGE_SHARE = 0.3  # At least, of the moments, however short the footage is.


def forecast(
    sources: Annotated[
        list[str] | None, Argument(metavar="[SOURCE]...", help="Videos or recordings of hands.")
    ] = None,
    bundle: Annotated[
        Path, Option("--bundle", metavar="BUNDLE", help="Finds their hands and contacts.")
    ] = DEFAULT_BUNDLE,
    simulate: Annotated[
        int, Option(min=0, max=100_000, help="Simulated motions to add, of 4 s each.")
    ] = 3600,
    steps: Annotated[int, Option(min=1, help="How long to train.")] = 40_000,
    output: Annotated[
        Path, Option("--output", "-o", metavar="FILE", help="The .npz file to write.")
    ] = Path("forecaster.npz"),
    glass: GlassOption = False,
    seed: options.SeedOption = 0,
    overwrite: options.OverwriteOption = False,
) -> None:
    """Train a forecaster of hands' motion and contacts, for `pvpp-export --forecaster`.

    To resume a run that was stopped, repeat its command.

    Examples:
      pvpp-train forecast
      pvpp-train forecast typing.mp4 my-desk --bundle pvpp-bundle -o desk.npz
    """
    options.check_output(output, overwrite=overwrite, suffix=".npz")
    footage = [
        open_footage(source, CameraSettings(), for_training=True) for source in sources or ()
    ]
    if not footage and not simulate:
        raise PvppError("There is nothing to learn from. Give footage, or leave out --simulate 0.")

    from pvpp_train.forecast.training import train_forecaster
    from pvpp_train.forecast.windows import Moments
    from pvpp_train.progress import RunFolder

    folder, data = (
        RunFolder.beside(output),
        repr([part.fingerprint for part in footage]) + " on glass" * glass,
    )
    settings = {"data": data, "simulate": str(simulate), "steps": str(steps), "seed": str(seed)}
    folder.resume(settings)  # Another run's state is refused before the long part.
    drawn, real = divide_by_origin(footage)
    own = [each for recording in drawn for each in true_tracks(recording)]
    if real:
        with pvpp_runtime.load(bundle, glass=glass) as estimator:
            own += [each for part in real for each in tracked(estimator, part)]
    if footage:
        Moments(own)  # Refuses footage that has nothing to teach.
    made = on_every_core(simulate_tracks, [(seed, number) for number in range(simulate)])
    added = [each for tracks in track(made, "Simulating motion", simulate) for each in tracks]
    repeats = max(
        round(_FOOTAGE_SHARE * _frames(added) / (_frames(own) or 1) / (1 - _FOOTAGE_SHARE)), 1
    )
    weights = train_forecaster(Moments(own * repeats + added), steps, seed, folder, settings)
    arrays = {name: tensor.numpy() for name, tensor in weights.items()}
    write_whole(output, Forecaster(arrays, simulated=not real).to_bytes())
    folder.finish()
    _log.info("Wrote %s. Put it into a bundle with: pvpp-export --forecaster %s", output, output)


def _frames(tracks: list[Track]) -> int:
    return sum(len(each.joints) for each in tracks)
