"""What a report's figures make of its verdict."""

from types import SimpleNamespace

import pytest

from pvpp_bench.metrics.accuracy import Accuracy
from pvpp_bench.metrics.scores import Scores
from pvpp_bench.report.budgets import Baseline
from pvpp_bench.report.model import Report
from pvpp_bench.report.verdict import DEFAULT_MIN_ACCURACY, with_verdict
from pvpp_runtime.bundle.manifest import DISTILLED_FLOOR

SUBJECT = SimpleNamespace(
    reference=SimpleNamespace(network=None),
    networks={"int8": 1, "fp32": 2},
    backend=None,
    unusable={},
)


@pytest.fixture
def report(passing):
    return Report.model_validate_json(passing["path"].read_text())


def labelled(report, frames_missed=0, **scores):
    none = dict.fromkeys(
        ("contact_accuracy", "contact_iou", "volumetric_iou", "weak_contact_accuracy")
    )
    scored = Scores(**none | scores, frames=100, frames_with_contact=50)
    accuracy = Accuracy(
        **dict(scored),
        fp32=scored,
        kept={},
        by_skin_tone={},
        simulated=False,
        frames_skipped=frames_missed,
        frames_missed=frames_missed,
    )
    return report.model_copy(update={"accuracy": accuracy})


def failures(report, min_accuracy=DEFAULT_MIN_ACCURACY):
    return with_verdict(report, SUBJECT, True, min_accuracy).failures


@pytest.mark.parametrize(
    ("score", "papers"), [("contact_accuracy", 0.893), ("weak_contact_accuracy", 0.805)]
)
def test_a_model_that_agrees_with_fp32_but_not_with_the_labels_fails(report, score, papers):
    assert not failures(labelled(report, **{score: papers}))
    for accuracy in (0.1, 0.5):
        (failure,) = failures(labelled(report, **{score: accuracy}))
        assert "--min-accuracy" in failure
    assert not failures(labelled(report, **{score: 0.1}), min_accuracy=0)


def test_labelled_frames_in_which_no_hand_was_found_count_against_it(report):
    assert not failures(labelled(report, frames_missed=10, contact_accuracy=1.0))
    (failure,) = failures(labelled(report, frames_missed=900, contact_accuracy=1.0))
    assert "900 of 1000" in failure
    assert failures(labelled(report, frames_missed=30, contact_accuracy=0.75))


def test_accuracy_that_fell_from_the_baselines_fails(report):
    baseline = Baseline.model_validate_json(
        labelled(report, contact_accuracy=0.95).model_dump_json()
    )
    assert not list(baseline.regressions(labelled(report, contact_accuracy=0.95), 0))
    (fall,) = baseline.regressions(labelled(report, contact_accuracy=0.85), 0)
    assert fall.startswith("contact accuracy against the labels fell")


def test_a_students_int8_fails_if_it_strays_from_its_own_fp32(report):
    strayed = report.agreement.model_copy(update={"contact_iou": 0.8})
    student = {"floor": DISTILLED_FLOOR, "fp32_agreement_by_precision": {"int8": strayed}}
    (failure,) = failures(report.model_copy(update=student))
    assert failure.startswith("In int8, against the student's fp32, contact IoU is 0.8000")
