"""`pvpp-bench`."""

import functools
import logging
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, ExitStack, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, NoReturn

import typer
from typer import Argument, Option

import pvpp
from pvpp import Estimator
from pvpp_bench.benchmark import FULL, QUICK, run_benchmark
from pvpp_bench.data import choose_footage
from pvpp_bench.data.footage import Footage, SourceFootage
from pvpp_bench.metrics.forecasts import ForecastReport, judge_forecaster
from pvpp_bench.report.budgets import DEFAULT_TOLERANCE, Baseline, Budgets
from pvpp_bench.report.page import render_page
from pvpp_bench.report.tables import print_report
from pvpp_bench.report.verdict import DEFAULT_MIN_ACCURACY, with_verdict
from pvpp_bench.speed.power import POWER_SECONDS
from pvpp_bench.subject import Subject, local_subject, remote_subject
from pvpp_bench.touch import print_tap_report, take_tap_test
from pvpp_runtime import load
from pvpp_runtime.backends import choose_backend
from pvpp_runtime.bundle import DEFAULT_BUNDLE, Bundle
from pvpp_runtime.bundle.manifest import DEFAULT_FLOOR
from pvpp_runtime.commands import options
from pvpp_runtime.commands.camera import with_camera_options
from pvpp_runtime.commands.program import Program
from pvpp_runtime.commands.terminal import report_console
from pvpp_runtime.estimator import LocalEstimator
from pvpp_runtime.sources import CameraSettings, Source, open_source
from pvpp_runtime.sources.calibration import as_calibrated
from pvpp_runtime.storage.files import replacing
from pvpp_runtime.surface import Surface

_log = logging.getLogger(__name__)


def _budget(about: str) -> Any:
    return Option(min=0, metavar="NUMBER", help=f"Budget: {about}.")


@with_camera_options
def bench(
    target: Annotated[
        str, Argument(metavar="[BUNDLE|HOST:PORT]", help="A bundle to run here, or a server.")
    ] = str(DEFAULT_BUNDLE),
    data: Annotated[
        list[str] | None,
        Option(metavar="SOURCE", help="Footage, or labelled recordings. Can be repeated."),
    ] = None,
    every: Annotated[
        int, Option(min=1, metavar="N", help="Read every Nth frame, for a large data set.")
    ] = 1,
    quick: Annotated[
        bool, Option("--quick", help="Fewer frames, one client, and no MLPerf scenarios.")
    ] = False,
    forecast: Annotated[
        bool, Option("--forecast", help="Also judge the forecaster, on every frame of the data.")
    ] = False,
    touch: Annotated[
        bool, Option("--touch", help="Take the guided tap test at --camera, and nothing else.")
    ] = False,
    surface: Annotated[
        Path | None, Option(metavar="FILE", help="For --touch: the camera's surface.")
    ] = None,
    sensitivity: options.SensitivityOption = None,
    tune: Annotated[
        bool, Option("--tune", help="For --touch: save a better tuning in the surface file.")
    ] = False,
    seconds: Annotated[
        float | None, Option(min=0.1, max=3600, help="Of each run under load. MLPerf takes 600.")
    ] = None,
    json: Annotated[Path | None, Option(metavar="FILE", help="Write the report as JSON.")] = None,
    html: Annotated[Path | None, Option(metavar="FILE", help="Write it as a page.")] = None,
    html_pictures: Annotated[
        bool, Option("--html-pictures", help="Put six crops of your footage on that page.")
    ] = False,
    backend: options.BackendOption = "auto",
    precision: options.PrecisionOption = "auto",
    min_contact_iou: options.ContactIouOption = None,
    min_volumetric_iou: options.VolumetricIouOption = None,
    min_peak_f1: options.PeakF1Option = None,
    min_accuracy: Annotated[
        float, Option(min=0, max=1, help="The least contact accuracy, where the data has labels.")
    ] = DEFAULT_MIN_ACCURACY,
    max_p50_ms: Annotated[float | None, _budget("a raw frame to its result, over gRPC")] = None,
    max_p99_ms: Annotated[float | None, _budget("the same, at p99")] = None,
    min_fps: Annotated[float | None, _budget("JPEGs a second, for one client")] = None,
    max_memory_mb: Annotated[float | None, _budget("the server's peak")] = None,
    max_start_seconds: Annotated[float | None, _budget("its start, to a first result")] = None,
    max_watts: Annotated[float | None, _budget("mean power under load")] = None,
    min_kept: Annotated[float | None, _budget("the share of each fp32 score, with labels")] = None,
    baseline: Annotated[
        Path | None, Option(metavar="FILE", help="Fail if worse than this earlier JSON report.")
    ] = None,
    tolerance: Annotated[
        float, Option(min=0, max=10, help="By what share times and memory may be worse.")
    ] = DEFAULT_TOLERANCE,
    reference: Annotated[
        Path | None, Option(metavar="BUNDLE", help="For a server: the bundle to judge it by.")
    ] = None,
    glass: options.GlassOption = False,
    token_file: options.TokenFileOption = None,
    tls: options.TlsOption = None,
    tls_ca: options.TlsCaOption = None,
    camera: options.CameraOption = "0",
    *,
    settings: CameraSettings,
) -> None:
    """Check that a bundle is right on this machine, how fast it is, and where the time goes.

    It exits with 0 only if agreement with fp32 reaches the floor, accuracy against any labels is
    high enough, every budget is kept, and nothing is worse than the baseline.

    Examples:
      pvpp-bench --data presses.mp4 --html report.html
      pvpp-bench my-bundle --data presses.mp4 --quick --max-p99-ms 33 --json report.json
      pvpp-bench --touch --camera 0 --surface surface.json --tune
      pvpp-bench jetson:50051 --reference my-bundle --data presses.mp4 --token-file token
    """
    options.check_text_path(json, "--json")
    options.check_text_path(html, "--html")
    options.check_outputs([json, html], [baseline, surface, token_file, tls_ca])
    if html_pictures and not html:
        raise typer.BadParameter("it needs --html.", param_hint="--html-pictures")
    earlier = Baseline.open(baseline) if baseline else None
    budgets = Budgets(
        max_p50_ms, max_p99_ms, min_fps, max_memory_mb, max_start_seconds, max_watts, min_kept
    )
    connect = functools.partial(
        pvpp.connect, target, token=options.read_token(token_file), tls=tls_ca or tls
    )
    if touch:
        if not surface:
            raise typer.BadParameter("it needs the --surface of your camera.", param_hint="--touch")
        if data or html or baseline or forecast or budgets != Budgets():
            raise typer.BadParameter(
                "it takes no --data, --html, --baseline, --forecast or budget.",
                param_hint="--touch",
            )
        is_remote = options.is_address(target)
        if is_remote and (tune or glass):
            raise typer.BadParameter("--tune and --glass take a bundle, not a server.")
        local = functools.partial(load, target, backend=backend, precision=precision, glass=glass)
        source = open_source(camera, settings)
        _test_touches(connect if is_remote else local, source, surface, sensitivity, tune, json)
    if surface or tune or sensitivity is not None:
        raise typer.BadParameter("--surface, --sensitivity and --tune are for --touch.")
    size = QUICK if quick else FULL
    seconds = max(seconds or size.seconds, 0 if max_watts is None else POWER_SECONDS)
    size = replace(size, seconds=seconds, every=every)

    opening: AbstractContextManager[Subject]
    if options.is_address(target):
        with connect() as client:
            info = client.info()
        options.check_running(target, info, backend, precision)
        bundle, weights = Bundle.open(reference) if reference else None, info.weights
        opening = remote_subject(connect, (bundle, choose_backend()) if bundle else None, glass)
    elif reference:
        raise typer.BadParameter("a bundle is its own reference.", param_hint="--reference")
    else:
        bundle = Bundle.open(target)
        weights = bundle.manifest.weights.name
        opening = local_subject(bundle, choose_backend(backend), precision, glass)
    floor = bundle.manifest.floor if bundle else DEFAULT_FLOOR
    floor = floor.changed(min_contact_iou, min_volumetric_iou, min_peak_f1)

    with ExitStack() as stack:
        json_file, html_file = (
            path and stack.enter_context(replacing(path)) for path in (json, html)
        )
        footage = choose_footage(data or [], weights, camera, settings)
        with opening as subject:
            foreseen = _judge_forecasts(subject, footage) if forecast else None
            report, differences = run_benchmark(subject, footage, floor, size, settings.fps)
            report.forecast = foreseen
            report = with_verdict(report, subject, precision == "auto", min_accuracy)
        report.budgets = list(budgets.check(report))
        report.failures += budgets.missed(report)
        report.failures += earlier.regressions(report, tolerance) if earlier else ()
        print_report(report, report_console)
        if json_file:
            json_file.write_text(report.model_dump_json(indent=2) + "\n", encoding="utf-8")
        if html_file:
            html_file.write_text(
                render_page(report, differences if html_pictures else ()), encoding="utf-8"
            )
    raise typer.Exit(0 if report.passed else 1)


def _test_touches(
    open_estimator: Callable[[], Estimator],
    camera: Source,
    surface_file: Path,
    sensitivity: float | None,
    tune: bool,
    json: Path | None,
) -> NoReturn:
    surface = Surface.open(surface_file).with_sensitivity(sensitivity)
    with replacing(json) if json else nullcontext() as json_file:
        with open_estimator() as estimator:
            report = take_tap_test(estimator, as_calibrated(camera, surface), surface)
        print_tap_report(report, report_console)
        if json_file:
            json_file.write_text(report.model_dump_json(indent=2) + "\n", encoding="utf-8")
    if report.tuning and report.tuning.is_better:
        if tune:
            report.tuning.applied_to(surface).replace_file(surface_file)
            _log.info("The tuning is saved in %s.", surface_file)
        else:
            _log.info("To keep a better tuning with the surface, give --tune.")
    raise typer.Exit(0 if report.passed else 1)


def _judge_forecasts(subject: Subject, footage: Sequence[Footage]) -> ForecastReport:
    if not isinstance(subject.estimator, LocalEstimator):
        raise typer.BadParameter("it takes a bundle, not a server.", param_hint="--forecast")
    if any(isinstance(part, SourceFootage) and part.guided for part in footage):
        raise typer.BadParameter(
            "it reads the data twice, so give it a video.", param_hint="--forecast"
        )
    return judge_forecaster(subject.estimator, footage)


main = Program(bench)
