"""Lays a report out as tables of text, for the terminal and the page alike."""

from collections.abc import Mapping, Sequence

from rich.console import Console

from pvpp_bench.metrics.agreement import METRIC_NAMES
from pvpp_bench.metrics.scores import score_name
from pvpp_bench.report.model import Report
from pvpp_bench.report.verdict import speed_verdict
from pvpp_bench.speed.latency import Percentiles
from pvpp_runtime.bundle.manifest import DEFAULT_FLOOR, PRECISIONS, Agreement, Floor
from pvpp_runtime.commands.terminal import Table, print_table
from pvpp_runtime.text import printable

LATENCY_NAMES = {
    "network": "network alone",
    **{
        f"network_{precision}": f"network alone, {precision}, side by side"
        for precision in PRECISIONS
    },
    "pipeline": "raw frame to result",
    "grpc": "raw frame over gRPC",
    "wire": "gRPC's share of that",
    "pipeline_jpeg": "JPEG to result",
    "grpc_jpeg": "JPEG over gRPC",
}
STAGE_NAMES = {
    "decode": "decoding",
    "hands": "finding hands",
    "crop": "cropping",
    "alerts": "alerts",
    "network": "network",
    "peaks": "finding presses",
    "touches": "following touches",
    "wire": "gRPC",
}
_TIME_COLUMNS = ("p50", "95% interval", "p90", "p99", "samples")


def tables(report: Report) -> dict[str, Table]:
    """Return those that have rows, by topic."""
    made = {
        "setup": _setup(report),
        "agreement": _agreement(report.reference_name, report.agreement_by_precision, report.floor),
        "quantization": _agreement(
            "the student in fp32", report.fp32_agreement_by_precision, DEFAULT_FLOOR
        ),
        "accuracy": _accuracy(report),
        "details": _details(report),
        "forecast": _forecast(report),
        "latency": _latency(report),
        "stages": _stages(report),
        "load": _load(report),
        "mlperf": _mlperf(report),
        "costs": _costs(report),
        "budgets": _budgets(report),
    }
    return {topic: table for topic, table in made.items() if table.rows}


def print_report(report: Report, console: Console) -> None:
    def say(line: str, style: str | None = None) -> None:
        console.print(printable(line), style=style, soft_wrap=True)

    say(report.title)
    if report.weights_notice:
        say(report.weights_notice, "yellow")
    for table in tables(report).values():
        print_table(table, console)
    console.print()
    say(speed_verdict(report))
    for note in report.notes:
        say(f"note: {note}")
    for failure in report.failures:
        say(f"FAILED: {failure}", "red")
    if report.passed:
        say("PASSED", "green")


def _setup(report: Report) -> Table:
    machine = report.machine
    versions = {"pvpp": report.pvpp_version} | machine.versions
    facts = {
        "board": machine.board,
        "CPU": ", ".join([machine.cpu, f"{machine.cores} cores", *machine.int8_instructions]),
        "system": machine.system,
        "power mode": machine.power_mode,
        "CPU governor": machine.cpu_governor,
        "versions": ", ".join(f"{name} {version}" for name, version in versions.items()),
        "weights": f"{report.weights.name}, SHA-256 {report.weights.sha256[:16]}",
        "data": ", ".join(report.data),
    }
    header = ("The client" if report.remote else "Setup", "")
    return Table(header, [(name, value) for name, value in facts.items() if value])


def _agreement(reference: str, each: Mapping[str, Agreement], least: Floor) -> Table:
    floor = dict(least)
    rows = [
        (name, *(_number(getattr(a, metric), 4) for a in each.values()), str(floor.get(metric, "")))
        for metric, name in METRIC_NAMES.items()
    ]
    counts = (f"{a.frames_with_contact} of {a.frames}" for a in each.values())
    rows.append(("frames with contact", *counts, ""))
    return Table((f"Agreement with {reference}", *each, "least allowed"), rows if each else ())


def _accuracy(report: Report) -> Table:
    if not (accuracy := report.accuracy):
        return Table((), ())
    metrics = list(accuracy.ratios())
    rows = [
        (f"{report.precision}, {accuracy.frames} frames", accuracy.ratios()),
        ("fp32 reference", accuracy.fp32.ratios()),
        ("share kept", accuracy.kept),
        *((f"skin tone {tone}", scores.ratios()) for tone, scores in accuracy.by_skin_tone.items()),
    ]
    title = "Accuracy, simulated labels" if accuracy.simulated else "Accuracy against the labels"
    return Table(
        (title, *map(score_name, metrics)),
        [(name, *(_number(values.get(m), 4) for m in metrics)) for name, values in rows],
    )


def _details(report: Report) -> Table:
    kinds = report.accuracy.details if report.accuracy else {}
    metrics = dict.fromkeys(metric for figures in kinds.values() for metric in figures)
    return Table(
        ("In detail", *(f"{kind} labels" for kind in kinds)),
        [(score_name(m), *(_number(each.get(m), 4) for each in kinds.values())) for m in metrics],
    )


def _forecast(report: Report) -> Table:
    if not (forecast := report.forecast):
        return Table((), ())
    rows: list[Sequence[str]] = []
    for scores, suffix in ((forecast, ""), (forecast.through_tracker, ", tracked")):
        if scores:
            rivals = {
                "MPJPE, palms": scores.mpjpe,
                "aligned": scores.pa_mpjpe,
                "contact F1": scores.contact_f1,
            }
            rows += [
                (name + suffix, *(_number(v, 3) for _, v in each))
                for name, each in rivals.items()
                if each
            ]
            hints = scores.hints
            rows.append(
                (f"foreseen of {hints.taps} taps{suffix}", _number(hints.foreseen, 3), "", "")
            )
            rows.append((f"false of {hints.hints} hints{suffix}", _number(hints.false, 3), "", ""))
    return Table(
        (f"Forecasts, by the {forecast.truth}", "model", "still", "constant velocity"), rows
    )


def _latency(report: Report) -> Table:
    width, height = report.timed_frame_size
    rows = [(LATENCY_NAMES[name], *_times(times)) for name, times in report.latency_ms.items()]
    return Table((f"Latency in ms, {width}×{height}", *_TIME_COLUMNS), rows)


def _stages(report: Report) -> Table:
    whole = sum(times.mean for times in report.stages_ms.values())
    rows = [
        (STAGE_NAMES[name], _number(times.mean), f"{times.mean / whole:.0%}", *_times(times)[:3])
        for name, times in report.stages_ms.items()
    ]
    return Table(("A JPEG's stages, in ms", "mean", "share", *_TIME_COLUMNS[:3]), rows)


def _load(report: Report) -> Table:
    camera = report.camera
    runs = [
        (f"{run.clients} client{'s' * (run.clients > 1)}", run.frames_per_second, run.latency_ms)
        for run in report.throughput
    ]
    name = f"a {camera.fps:g} FPS camera, from capture ({camera.dropped_share:.0%} dropped)"
    runs.append((name, camera.results_per_second, camera.age_ms))
    rows = [
        (name, _number(rate, 1), *map(_number, (times.p50, times.p90, times.p99)))
        for name, rate, times in runs
    ]
    return Table(("JPEGs under load, in ms", "results/s", "p50", "p90", "p99"), rows)


def _mlperf(report: Report) -> Table:
    rows = [
        (
            name.replace("_", " "),
            _number(run.samples_per_second, 1),
            f"p{run.percentile} {run.latency_ms:.2f} ms" if run.latency_ms else "-",
            str(run.queries),
            "yes" if run.valid else "too short",
        )
        for name, run in report.mlperf.items()
    ]
    return Table(("MLPerf scenario", "crops/s", "latency", "queries", "valid"), rows)


def _costs(report: Report) -> Table:
    rows: list[tuple[str, float | None]] = []
    if server := report.server:
        rows += [
            ("start to listening, s", server.ready_seconds),
            ("start to first result, s", server.first_result_seconds),
            ("peak memory, MB", server.peak_memory_mb),
        ]
    if power := report.power:
        rows += [
            (f"power of {power.covers}, W", power.watts),
            ("energy for a frame, J", power.joules_per_frame),
            ("GPU clock, MHz", power.gpu_mhz),
            ("CPU clock, MHz", power.cpu_mhz),
            ("highest temperature, °C", power.highest_celsius),
        ]
    return Table(
        ("The server", ""), [(n, f"{value:.4g}") for n, value in rows if value is not None]
    )


def _budgets(report: Report) -> Table:
    rows = [
        (
            b.option,
            f"{b.limit:g}",
            "-" if b.measured is None else f"{b.measured:.4g}",
            "kept" if b.kept else "MISSED",
        )
        for b in report.budgets
    ]
    return Table(("Your budgets", "limit", "measured", ""), rows)


def _times(times: Percentiles) -> list[str]:
    interval = "–".join(map(_number, times.intervals.get("p50", ()))) or "-"
    return [_number(times.p50), interval, *map(_number, (times.p90, times.p99)), str(times.samples)]


def _number(value: float | None, decimals: int = 2) -> str:
    return "-" if value is None else f"{value:.{decimals}f}"
