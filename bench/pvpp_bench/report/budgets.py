"""Holds a report to the limits that a user set, and to an earlier report."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel

from pvpp import PvppError
from pvpp_bench.metrics.agreement import METRIC_NAMES
from pvpp_bench.metrics.scores import Scores, score_name
from pvpp_bench.report.model import BudgetCheck, Report, ServerCosts
from pvpp_bench.speed.latency import Percentiles
from pvpp_runtime.bundle.manifest import Agreement, Floor
from pvpp_runtime.storage.json_files import JsonFormat

DEFAULT_TOLERANCE = 0.1

_SCORE_TOLERANCE = 0.005
_MAX_REPORT_BYTES = 2**22


@dataclass(frozen=True)
class Budgets:
    """Each is named after its option."""

    max_p50_ms: float | None = None
    max_p99_ms: float | None = None
    min_fps: float | None = None
    max_memory_mb: float | None = None
    max_start_seconds: float | None = None
    max_watts: float | None = None
    min_kept: float | None = None

    def check(self, report: Report) -> Iterator[BudgetCheck]:
        """Check each that is set. What wasn't measured can't be within its budget."""
        served, server, accuracy = report.latency_ms["grpc"], report.server, report.accuracy
        measured = {
            "max_p50_ms": served.p50,
            "max_p99_ms": served.p99,
            "min_fps": report.throughput[0].frames_per_second,
            "max_memory_mb": server.peak_memory_mb if server else None,
            "max_start_seconds": server.first_result_seconds if server else None,
            "max_watts": report.power.watts if report.power else None,
            "min_kept": min(accuracy.kept.values(), default=None) if accuracy else None,
        }
        for name, limit in vars(self).items():
            if limit is not None:
                value, is_most = measured[name], name.startswith("max")
                kept = value is not None and (value <= limit if is_most else value >= limit)
                yield BudgetCheck(
                    option=f"--{name.replace('_', '-')}", limit=limit, measured=value, kept=kept
                )

    def missed(self, report: Report) -> Iterator[str]:
        for check in self.check(report):
            option = f"{check.option} {check.limit:g}"
            if check.measured is None:
                yield f"{option} can't be checked: this run has no such measurement."
            elif not check.kept:
                yield f"{option} is missed, at {check.measured:.4g}."


class Baseline(BaseModel):
    """The part of an earlier report that a run is compared with."""

    data: list[str]
    every: int = 1
    timed_frame_size: tuple[int, int]
    remote: bool
    agreement: Agreement
    fp32_agreement_by_precision: dict[str, Agreement] = {}
    precision: str
    accuracy: Scores | None = None
    latency_ms: dict[str, Percentiles]
    server: ServerCosts | None

    @classmethod
    def open(cls, path: Path) -> Baseline:
        remedy = "Give --baseline a whole report from `pvpp-bench --json`."
        return JsonFormat(cls, "report", PvppError, remedy, _MAX_REPORT_BYTES).read(path)

    def regressions(self, report: Report, tolerance: float) -> Iterator[str]:
        """Describe what is worse. A time counts only if its confidence interval is clear too."""
        for name in ("data", "every", "timed_frame_size", "remote"):
            if (then := getattr(self, name)) != (now := getattr(report, name)):
                yield f"The baseline can't be compared with: its {name} is {then}, not {now}."
                return
        if self.agreement.frames != report.agreement.frames:
            yield "The baseline judged other frames. Give --quick to both runs, or to neither."
            return
        scores = _scores(report)
        for name, before in _scores(self).items():
            if (after := scores.get(name, 0)) < before - _SCORE_TOLERANCE:
                yield f"{name} fell from the baseline's {before:.4f} to {after:.4f}."
        for stage in ("network", "pipeline", "grpc"):
            old, new = self.latency_ms.get(stage), report.latency_ms.get(stage)
            if old and new and _median_bounds(new)[0] > (1 + tolerance) * _median_bounds(old)[1]:
                yield f"{stage}'s p50 rose from the baseline's {old.p50:.2f} to {new.p50:.2f} ms."
        had, has = (each.server.peak_memory_mb if each.server else None for each in (self, report))
        if had and has and has > (1 + tolerance) * had:
            yield f"The server's memory rose from the baseline's {had:.0f} to {has:.0f} MB."


def _scores(report: Report | Baseline) -> dict[str, float]:
    own = report.fp32_agreement_by_precision.get(report.precision)
    scores = {
        METRIC_NAMES[metric] + against: getattr(agreement, metric) or 0
        for against, agreement in (("", report.agreement), (" with the student's fp32", own))
        for metric in (Floor.model_fields if agreement else ())
    }
    labelled = report.accuracy.ratios() if report.accuracy else {}
    return scores | {f"{score_name(key)} against the labels": v for key, v in labelled.items()}


def _median_bounds(times: Percentiles) -> tuple[float, float]:
    return times.intervals.get("p50", (times.p50, times.p50))
