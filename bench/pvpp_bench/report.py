"""What the benchmark found, as JSON and as tables."""

from __future__ import annotations

from typing import Annotated

from pydantic import BaseModel, Field
from rich.console import Console
from rich.table import Table

from pvpp_bench.accuracy import Accuracy
from pvpp_bench.agreement import METRIC_NAMES
from pvpp_bench.latency import Percentiles
from pvpp_runtime.manifest import PRECISIONS, Agreement, Floor, Weights

_STAGES = {
    **{f"network_{precision}": f"crop to map, {precision}" for precision in PRECISIONS},
    "network": "crop to map",
    "pipeline": "frame to result",
    "grpc": "frame to result, over gRPC",
}


class Report(BaseModel):
    passed: bool
    failures: list[str]
    notes: list[str]
    pvpp_version: str
    backend: str
    backend_version: str
    precision: str
    device: str
    weights: Weights
    data: list[str]
    floor: Floor
    agreement: Agreement
    accuracy: Annotated[Accuracy | None, Field(exclude_if=lambda value: value is None)] = None
    timed_frame_size: tuple[int, int]
    latency_ms: dict[str, Percentiles]


def print_report(report: Report, console: Console) -> None:
    console.print(
        f"Weights {report.weights.name!r} in {report.precision} with {report.backend} "
        f"{report.backend_version} on {report.device}"
    )
    if report.weights.notice:
        console.print(report.weights.notice, style="yellow", soft_wrap=True)
    console.print(_agreement_table(report))
    if report.accuracy:
        console.print(_accuracy_table(report.accuracy, report.precision))
    console.print(_latency_table(report))
    for note in report.notes:
        console.print(f"note: {note}", soft_wrap=True)
    for failure in report.failures:
        console.print(f"FAILED: {failure}", style="red", soft_wrap=True)
    if report.passed:
        console.print("PASSED", style="green")


def _agreement_table(report: Report) -> Table:
    agreement, floor = report.agreement, dict(report.floor)
    reference = "the teacher in fp32" if report.weights.teacher else "fp32"
    table = Table(f"Agreement with {reference}", "measured", "floor")
    for metric, name in METRIC_NAMES.items():
        value = getattr(agreement, metric)
        table.add_row(name, "-" if value is None else f"{value:.4f}", str(floor.get(metric, "")))
    table.add_row("frames with contact", f"{agreement.frames_with_contact} of {agreement.frames}")
    return table


def _accuracy_table(accuracy: Accuracy, precision: str) -> Table:
    metrics = list(accuracy.ratios())
    title = "Against simulated labels" if accuracy.simulated else "Against the labels"
    table = Table(title, *(name.replace("_", " ").replace("iou", "IoU") for name in metrics))
    rows = [
        (f"{precision}, {accuracy.frames} frames", accuracy.ratios()),
        ("fp32 reference", accuracy.fp32.ratios()),
        ("share kept", accuracy.kept),
        *((f"skin tone {tone}", scores.ratios()) for tone, scores in accuracy.by_skin_tone.items()),
    ]
    for name, values in rows:
        table.add_row(name, *(f"{values[m]:.4f}" if m in values else "-" for m in metrics))
    return table


def _latency_table(report: Report) -> Table:
    width, height = report.timed_frame_size
    table = Table(f"Latency in ms, {width}×{height} raw", "p50", "p90", "p99", "samples")
    for stage, times in report.latency_ms.items():
        name = _STAGES[stage]
        table.add_row(
            name, *(f"{t:.2f}" for t in (times.p50, times.p90, times.p99)), str(times.samples)
        )
    return table
