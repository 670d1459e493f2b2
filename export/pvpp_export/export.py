"""Export, from checkpoint to bundle."""

import logging
from collections.abc import Sequence
from pathlib import Path

import pvpp
from pvpp_bench.data.footage import Footage
from pvpp_export.bundle.packing import Packer
from pvpp_export.bundle.writer import BundleWriter
from pvpp_export.errors import GateError
from pvpp_export.graphs.lean import trace
from pvpp_export.holdout import split_footage
from pvpp_export.targets import TARGETS, Target
from pvpp_export.variants import hand_variants, reduced_variants, reference_variant
from pvpp_export.weights.checkpoint import Checkpoint
from pvpp_export.weights.hand_models import load_hand_graphs
from pvpp_runtime.backends import CpuBackend
from pvpp_runtime.bundle import manifest
from pvpp_runtime.bundle.manifest import Floor, Manifest, Precision
from pvpp_runtime.commands.terminal import track

_log = logging.getLogger(__name__)


def export(
    checkpoint: Checkpoint,
    precision: Precision,
    footage: Sequence[Footage],
    floor: Floor,
    backend: CpuBackend,
    folder: Path,
    architectures: Sequence[str] = (),
    forecaster: tuple[str, bytes] | None = None,
    glass: bool = False,
    targets: tuple[Target, ...] = TARGETS,
) -> None:
    """Write a bundle with every precision down to `precision`, each passed by the gate.

    Without `footage` there is only fp32, and nothing is judged. Engines are built
    into the bundle for `architectures`, such as "sm86". `forecaster` is a name and a file.

    Raises `GateError`. If INT8 passes for any of `targets`, the bundle is written first.
    """
    writer = BundleWriter(folder)
    packer = Packer(writer, architectures)
    weights, hands = checkpoint.weights, load_hand_graphs()
    if weights.notice:
        _log.info("%s: %s", weights.name, weights.notice)
    split = None
    if footage:
        with hands.open(backend, glass) as models:
            split = split_footage(models, footage)
        # A student knows only the lights that it was shown, and differs from its teacher in others.
        split = split if checkpoint.teacher else split.widened()
    _log.info("Tracing the network")
    fp32 = trace(checkpoint.network)
    teacher = trace(checkpoint.teacher) if checkpoint.teacher else None
    variants = list(hand_variants(hands, targets))
    calibration = None
    refusals: list[GateError] = []
    if split:
        reduced, refusals = reduced_variants(
            fp32, precision, split, floor, backend, teacher, targets
        )
        variants += reduced
        calibration = manifest.Calibration(
            sources=tuple(part.name for part in footage),
            calibration_crops=len(split.calibration) if precision == "int8" else 0,
            held_back_crops=sum(len(frame.crops) for frame in split.held_back),
        )
    graphs = [packer.pack(variant) for variant in track(variants, "Packing graphs")]
    graphs.append(
        packer.pack(reference_variant(fp32, "pressure", targets), serves=precision == "fp32")
    )
    if teacher:
        graphs.append(packer.pack(reference_variant(teacher, "teacher", targets), serves=False))
    stored = forecaster and manifest.StoredForecaster(
        name=forecaster[0], file=writer.add("forecaster.npz", forecaster[1])
    )
    written = Manifest(
        format=manifest.FORMAT,
        format_version=manifest.FORMAT_VERSION,
        pvpp_version=pvpp.__version__,
        weights=weights,
        calibration=calibration,
        floor=floor,
        hand_models_licence=writer.add("mediapipe-licence.txt", hands.licence),
        graphs=tuple(graphs),
        forecaster=stored,
    )
    writer.commit(written)
    if refusals:
        raise GateError(
            f"{' '.join(map(str, refusals))} {folder} is written with every other graph."
        )
    _log.info("Wrote %s", folder)
