import numpy as np
import pytest

from pvpp_bench.speed.latency import WARM_UP, percentiles, times_in_turn


@pytest.mark.parametrize(
    ("count", "given"), [(1, [0, 0]), (9, [0, 0]), (10, [1, 0]), (99, [1, 0]), (100, [1, 1])]
)
def test_no_percentile_comes_from_too_few_samples(count, given):
    found = percentiles(range(count))
    assert [value is not None for value in (found.p90, found.p99)] == given


def test_the_median_of_100_lies_between_the_40th_and_the_61st():
    """As the tables for the sign test have it."""
    assert percentiles(range(1, 101)).intervals["p50"] == (40, 61)


def test_p99_has_an_interval_from_368_samples_on():
    """0.99 to the power of 368 is the first under 0.025."""
    assert ["p99" in percentiles(range(n)).intervals for n in (367, 368)] == [False, True]


def test_intervals_hold_the_true_percentile_19_times_in_20():
    draws = np.random.default_rng(0).exponential(size=(400, 200))
    bounds = np.array([percentiles(row).intervals["p90"] for row in draws])
    assert 0.94 <= ((bounds[:, 0] < np.log(10)) & (np.log(10) < bounds[:, 1])).mean() < 1


def test_work_takes_turns_and_its_warm_up_is_not_counted():
    calls = []
    work = {name: lambda item, name=name: calls.append(f"{name}{item}") for name in "ab"}
    times = times_in_turn(work, range(WARM_UP + 2))
    assert calls[:4] == ["a0", "b0", "a1", "b1"]
    assert [len(each) for each in times.values()] == [2, 2]
