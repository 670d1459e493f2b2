"""`pvpp-bench --touch`: the tap test at a terminal."""

import itertools
import threading
import time
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing

from rich.console import Console

from pvpp import Estimator, Frame, Result, SourceError
from pvpp.options import Request, ResultOptions
from pvpp_runtime.commands.running import run_source
from pvpp_runtime.commands.terminal import Table, announce, print_table
from pvpp_runtime.estimator import LocalEstimator
from pvpp_runtime.pipeline import Pipeline
from pvpp_runtime.setup.report import TapReport
from pvpp_runtime.setup.tap_test import TapTest
from pvpp_runtime.sources import Source
from pvpp_runtime.sources.guided import Prompt
from pvpp_runtime.steps.decode import decode
from pvpp_runtime.surface import Surface
from pvpp_runtime.surface.targets import find_targets

_WARM_UP_NS = 1_500_000_000  # A camera's first frames are dark, or out of focus.


def take_tap_test(estimator: Estimator, camera: Source, surface: Surface) -> TapReport:
    """`camera` can be a video of someone who follows the prompts. Only a bundle can be tuned."""
    pipeline = (
        Pipeline(estimator.models, surface) if isinstance(estimator, LocalEstimator) else None
    )
    taken_at_ns: deque[int] = deque()

    def take(frame: Frame) -> Frame:
        taken_at_ns.append(time.perf_counter_ns())
        return frame

    def stream(frames: Iterable[Frame]) -> Iterator[Result]:
        timed = map(take, frames)
        if pipeline:
            return pipeline.run(Request(frame, ResultOptions(maps=False)) for frame in timed)
        return estimator.stream(timed, maps=False, surface=surface.text().encode())

    with ExitStack() as stack:
        results = stack.enter_context(closing(run_source(stream, camera, threading.Event())))
        test, first_ns, shown = None, None, None
        for _, frame, result in results:
            if frame is None:
                break
            since_ns = result.capture_time_ns if camera.is_realtime else taken_at_ns[0]
            age_ms = (time.perf_counter_ns() - since_ns) / 1e6
            taken_at_ns.popleft()
            first_ns = first_ns or result.capture_time_ns
            if camera.is_realtime and result.capture_time_ns < first_ns + _WARM_UP_NS:
                continue
            if not test:
                seen = pipeline and pipeline.surface_as_seen
                test = TapTest(surface, find_targets(decode(frame), seen or surface))
                if pipeline:
                    stack.enter_context(test.observing(pipeline))
            if not (step := test.add(result, age_ms)):
                break
            if step is not shown:
                shown = step
                announce(Prompt(step.text, step.end - step.start))
    if not test:
        raise SourceError(f"{camera.name} gave too few frames.")
    return test.report().model_copy(update={"weights_notice": estimator.info().weights_notice})


def print_tap_report(report: TapReport, console: Console) -> None:
    if report.weights_notice:
        console.print(report.weights_notice, style="yellow", soft_wrap=True)
    for header, *rows in filter(None, [report.rows(), report.tuning and report.tuning.rows()]):
        print_table(Table(header, rows), console)
    console.print()
    for line in itertools.chain(
        report.remarks(), [report.tuning.advice()] if report.tuning else ()
    ):
        console.print(line, soft_wrap=True)
    console.print(
        "PASSED" if report.passed else "FAILED", style="green" if report.passed else "red"
    )
