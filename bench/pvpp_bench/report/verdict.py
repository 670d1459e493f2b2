"""Says what fails in a report, and what else its reader should know."""

import itertools
from collections.abc import Iterator

from pvpp_bench.metrics import agreement
from pvpp_bench.metrics.accuracy import MLPERF_SHARE, Accuracy
from pvpp_bench.report.model import Report
from pvpp_bench.subject import Subject
from pvpp_runtime.sources.guided import WHAT_TO_RECORD

DEFAULT_MIN_ACCURACY = 0.7
"""Well above guessing, and under what the paper reports for its own model on its own data."""

_MAX_DROPPED_SHARE = 0.1
_SPEED_BUDGETS = ("--max-p50-ms", "--max-p99-ms", "--min-fps")


def with_verdict(
    report: Report, subject: Subject, every_precision: bool, min_accuracy: float
) -> Report:
    """With `every_precision`, one that isn't running fails the bundle too; else it is a note."""
    failures, notes = [], [*report.notes, *_notes(report, subject)]
    measured = report.agreement
    where = "the footage" if report.data else "no footage (give some with --data)"
    if not subject.reference:
        failures.append("Nothing was judged. Give --reference the bundle that the server runs.")
    elif lacking := agreement.too_little_contact(
        measured.frames_with_contact, measured.frames, where
    ):
        failures.append(f"{lacking} {WHAT_TO_RECORD}")
    else:
        for precision, each in report.agreement_by_precision.items():
            own = report.fp32_agreement_by_precision.get(precision)
            faults = [
                f"In {precision}, {text}."
                for text in agreement.all_shortfalls(each, report.floor, own)
            ]
            (failures if every_precision or precision == report.precision else notes).extend(faults)
    failures += _wrong_against_labels(report.accuracy, min_accuracy) if report.accuracy else ()
    unusable = [f"{name} can't run here. {why}" for name, why in subject.unusable.items()]
    (failures if every_precision else notes).extend(unusable)
    return report.model_copy(update={"failures": failures, "notes": notes})


def speed_verdict(report: Report) -> str:
    """Say whether the device is fast enough: by the user's budgets, and for the camera."""
    camera = report.camera
    keeps_up = camera.dropped_share <= _MAX_DROPPED_SHARE
    checks = [check for check in report.budgets if check.option in _SPEED_BUDGETS]
    missed = [check.option for check in checks if not check.kept]
    if missed:
        answer = f"Not fast enough: it misses {' and '.join(missed)}."
    elif checks:
        answer = "Fast enough: it keeps your budgets for speed."
    else:
        answer = "Fast enough." if keeps_up else "Not fast enough for every frame."
    pace = "keeps up with" if keeps_up else f"drops {camera.dropped_share:.0%} of the frames of"
    return (
        f"{answer} It {pace} a {camera.fps:g} FPS camera, and a result usually comes "
        f"{camera.age_ms.p50:.0f} ms after its frame."
    )


def _wrong_against_labels(accuracy: Accuracy, least: float) -> Iterator[str]:
    """Agreement says only that quantization did no harm, and fp32 itself may be wrong."""
    labelled, missed = accuracy.frames + accuracy.frames_missed, ""
    if accuracy.frames_missed:
        missed = (
            f", counting as wrong the {accuracy.frames_missed} of {labelled} frames in which no "
            "hand was found"
        )
    scores = {
        "the sensor": accuracy.contact_accuracy,
        "the prompts": accuracy.weak_contact_accuracy,
    }
    if labelled and not accuracy.frames:
        scores = {"the labels": 0}
    for labels, score in scores.items():
        if score is not None and (overall := score * accuracy.frames / labelled) < least:
            yield (
                f"Contact accuracy against {labels} is {overall:.4f}{missed}. That is under "
                f"--min-accuracy {least:g}. Adapt the weights with `pvpp-train adapt`."
            )


def _notes(report: Report, subject: Subject) -> Iterator[str]:
    if subject.reference and subject.reference.network is subject.networks[report.precision]:
        yield "fp32 is the reference, so its agreement is with itself."
    if subject.backend and len(subject.networks) > 1:
        rivals = {*subject.backend.fast_precisions, report.precision, "fp32"}
        compared = [precision for precision in subject.networks if precision in rivals]
        for lower, higher in itertools.combinations(compared, 2):
            if report.network_ms(lower).p50 > report.network_ms(higher).p50:
                yield f"{lower} is slower than {higher} on this device."
    if report.accuracy and (kept := min(report.accuracy.kept.values(), default=1)) < MLPERF_SHARE:
        yield f"It keeps {kept:.1%} of a reference score. MLPerf asks for {MLPERF_SHARE:.0%}."
    if report.forecast and report.forecast.notice:
        yield report.forecast.notice
    if report.power and report.power.throttled_by:
        yield f"The clocks were held down by: {', '.join(report.power.throttled_by)}."
