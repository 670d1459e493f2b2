"""`pvpp-bench`."""

from __future__ import annotations

import logging
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

import typer
from rich.console import Console
from typer import Option

from pvpp_bench.benchmark import FULL, QUICK, run_benchmark
from pvpp_bench.dataset import choose_footage
from pvpp_bench.report import print_report
from pvpp_runtime.backends import choose_backend
from pvpp_runtime.bundle import DEFAULT_BUNDLE, Bundle
from pvpp_runtime.commands import options
from pvpp_runtime.commands.terminal import run_command
from pvpp_runtime.files import replacing
from pvpp_runtime.sources import CameraSettings


def bench(
    bundle: options.BundleArgument = DEFAULT_BUNDLE,
    data: Annotated[
        list[str] | None,
        Option(metavar="SOURCE", help="Footage, or labelled recordings. Can be repeated."),
    ] = None,
    quick: Annotated[bool, Option("--quick", help="Judge 60 frames and time 30.")] = False,
    json: Annotated[Path | None, Option(metavar="FILE", help="Write the report as JSON.")] = None,
    backend: options.BackendOption = "auto",
    precision: options.PrecisionOption = "auto",
    min_contact_iou: options.ContactIouOption = None,
    min_volumetric_iou: options.VolumetricIouOption = None,
    min_peak_f1: options.PeakF1Option = None,
    camera: options.CameraOption = "0",
    size: options.SizeOption = options.DEFAULT_SIZE,
    fps: options.FpsOption = CameraSettings.fps,
    focus: options.FocusOption = None,
    exposure: options.ExposureOption = None,
    mirror: options.MirrorOption = False,
    rotate: options.RotateOption = 0,
) -> None:
    """Check a bundle's agreement with fp32 on this machine, and measure its latency.

    It exits with 0 only if agreement reaches the floor: the bundle's, unless you give another.

    Examples:
      pvpp-bench --data presses.mp4
      pvpp-bench my-bundle --data presses.mp4 --quick --json report.json
    """
    logging.getLogger("pvpp_runtime.server").setLevel(logging.WARNING)  # Its calls are our own.
    options.check_json_path(json, "--json")
    opened, engine = Bundle.open(bundle), choose_backend(backend)
    floor = opened.manifest.floor.changed(min_contact_iou, min_volumetric_iou, min_peak_f1)
    settings = options.camera_settings(size, fps, focus, exposure, mirror, rotate)
    with ExitStack() as stack:
        destination = json and stack.enter_context(replacing(json))
        footage = choose_footage(data or [], opened.manifest.weights.name, camera, settings)
        report = run_benchmark(opened, engine, precision, footage, floor, QUICK if quick else FULL)
        print_report(report, Console(markup=False, emoji=False, highlight=False))
        if destination:
            destination.write_text(report.model_dump_json(indent=2) + "\n", encoding="utf-8")
    raise typer.Exit(0 if report.passed else 1)


def main() -> None:
    run_command(bench)
