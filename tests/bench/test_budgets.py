import json

import pytest

from pvpp import PvppError
from pvpp_bench.report.budgets import Baseline, Budgets
from pvpp_bench.report.model import Report
from pvpp_bench.report.page import render_page
from pvpp_bench.speed.latency import percentiles


@pytest.fixture
def report(passing):
    return Report.model_validate_json(passing["path"].read_text())


@pytest.fixture
def baseline(passing):
    return Baseline.open(passing["path"])


def test_each_budget_holds_its_own_figure(report):
    figures = {
        "max_p50_ms": report.latency_ms["grpc"].p50,
        "max_p99_ms": report.latency_ms["grpc"].p99,
        "min_fps": report.throughput[0].frames_per_second,
        "max_memory_mb": report.server.peak_memory_mb,
        "max_start_seconds": report.server.first_result_seconds,
    }
    assert not list(Budgets(**figures).missed(report))
    for name, value in figures.items():
        tighter = value * (0.999 if name.startswith("max") else 1.001)
        (missed,) = Budgets(**figures | {name: tighter}).missed(report)
        assert missed.startswith("--" + name.replace("_", "-"))


@pytest.mark.parametrize("budget", [{"max_watts": 1e9}, {"min_kept": 0}])
def test_a_budget_for_what_was_not_measured_is_missed(report, budget):
    report.power = None
    assert "can't be checked" in next(Budgets(**budget).missed(report))


@pytest.mark.parametrize(
    ("budgets", "dropped", "verdict"),
    [
        (Budgets(), 0.02, "Fast enough. It keeps up"),
        (Budgets(), 0.4, "Not fast enough for every frame. It drops 40%"),
        (Budgets(min_fps=0.01), 0.4, "Fast enough: it keeps your budgets"),
        (Budgets(min_fps=0.01, max_p50_ms=0), 0, "Not fast enough: it misses --max-p50-ms."),
    ],
)
def test_the_page_says_whether_it_is_fast_enough_and_lists_the_budgets_that_were_kept(
    report, budgets, dropped, verdict
):
    report.budgets, report.camera.dropped_share = list(budgets.check(report)), dropped
    report.latency_ms["grpc"] = percentiles([10.0] * 100)  # The JSON holds no samples.
    page = render_page(report, ())
    assert verdict in page
    assert page.count("<td>kept</td>") == (budgets.min_fps is not None)


def test_a_run_is_no_worse_than_itself(report, baseline):
    assert not list(baseline.regressions(report, tolerance=0))


def test_a_slower_median_counts_only_when_it_is_clear_of_the_noise(report, baseline):
    def regressions(times_ms):
        report.latency_ms["grpc"] = percentiles(times_ms)
        return list(baseline.regressions(report, tolerance=0.1))

    baseline.latency_ms["grpc"] = percentiles([10.0] * 100)
    assert not regressions([10.9] * 100)
    assert not regressions([10.0] * 45 + [20.0] * 55)
    assert regressions([11.1] * 100) == ["grpc's p50 rose from the baseline's 10.00 to 11.10 ms."]


def test_less_agreement_and_more_memory_are_regressions(report, baseline):
    report.agreement = report.agreement.model_copy(update={"contact_iou": 0.9})
    report.server.peak_memory_mb *= 1.2
    fell, rose = baseline.regressions(report, tolerance=0.1)
    assert fell.startswith("contact IoU fell")
    assert "memory rose" in rose


def test_a_baseline_from_other_footage_is_not_compared_with(report, baseline):
    report.data = ["other.mp4"]
    assert "can't be compared" in next(baseline.regressions(report, tolerance=0.1))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_baseline_that_windows_saved_is_the_same(passing, baseline, tmp_path, encoding):
    (tmp_path / "copy").write_text(passing["path"].read_text(), encoding, newline="\r\n")
    assert Baseline.open(tmp_path / "copy") == baseline


@pytest.mark.parametrize("text", ["", "{", "[" * 10**6, json.dumps({"passed": True})], ids=len)
def test_another_file_is_no_baseline(tmp_path, text):
    (tmp_path / "file").write_text(text)
    with pytest.raises(PvppError, match="is no valid report"):
        Baseline.open(tmp_path / "file")
