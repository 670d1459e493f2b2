"""The debouncer and the smoothing, on made-up peaks."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pvpp import Box, Contact, Hand, Peak, Result
from pvpp.results import FINGERS
from pvpp.touches import with_final_ups
from pvpp_runtime.steps.touches import TouchTracker
from tests.support.live import events, open_touches
from tests.support.toy import open_hand

PALM_PIXELS = 270


def follow_touches(results):
    return with_final_ups(map(TouchTracker().update, results))


def result(time_ns, *peaks, hand_id=0, label=None, bins=None):
    label = float(bool(peaks)) if label is None else label
    hand = Hand(
        hand_id, "right", Box(0, 0, 448, 448), open_hand(), Contact(*[label] * 5), peaks, bins
    )
    return Result(0, round(time_ns), 448, 448, (hand,))


def peak(x=100.0, finger="index"):
    return Peak(x, 100, 12, finger)


def phases(pattern, fps=30):
    """Map frames such as "..##.." to what each reports: d, m, u or a dot.

    In "#" the network is sure of a press, and in "." of none. "+" is a peak that it doubts, "-" a
    gap that it doubts, and a space has no hand.
    """
    frames = []
    for number, mark in enumerate(pattern):
        label = {"#": 1, ".": 0}.get(mark, 0.2)
        frame = result(number * 1e9 / fps, *[peak()] * (mark in "#+"), label=label)
        frames.append(replace(frame, hands=()) if mark == " " else frame)
    return "".join(r.touches[0].phase[0] if r.touches else "." for r in follow_touches(frames))


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        (".###...", "..dmmu."),
        (".#.#.#.", "......."),
        (".##.##..", "..dmmmmu"),
        (".##..##..", "..dmu.dmu"),
        (".##", "..du"),
    ],
)
def test_at_30_fps_a_touch_needs_two_frames_to_go_down_and_two_to_come_up(pattern, expected):
    assert phases(pattern) == expected


@pytest.mark.parametrize(
    ("fps", "pattern", "expected"),
    [
        (60, ".###.####....", "........dmmmu"),
        (15, ".#..", ".dmu"),
        (10, ".#.", ".du"),
        (15, ".+..", "...."),
        (10, ".+..", "...."),
        (1, ".+..", "...."),
        (15, "  #  ", "....."),
        (15, ".++..", "..dmu"),
        (15, ".##.##..", ".dmmmmmu"),
        (10, ".##-##.", ".dmmmmu"),
        (10, ".## ##.", ".dmmmmu"),
        (10, ".#.#.", ".dudu"),
    ],
)
def test_at_other_rates_one_frame_counts_as_far_as_the_network_is_sure(fps, pattern, expected):
    assert phases(pattern, fps) == expected


@pytest.mark.parametrize(("side", "touches"), [(4, 0), (24, 1)])
@pytest.mark.parametrize("times", [(0, 2, 3, 4), (0, 1, 3, 4)], ids=["before", "after"])
def test_beside_a_dropped_frame_a_whole_pad_is_a_tap_and_a_speck_is_not(times, side, touches):
    bins = np.zeros((448, 448), np.uint8)
    bins[100 - side // 2 : 100 + side // 2, 100 - side // 2 : 100 + side // 2] = 5
    frames = [result(n * 1e9 / 30, *[peak()] * (n == times[1]), label=0, bins=bins) for n in times]
    assert events(follow_touches(frames)) == [("index", "down"), ("index", "up")] * touches


@pytest.mark.parametrize("times", [[7] * 6, [5e9, 4e9, 3e9, 2e9, 1e9, 0], [0, 3e7, 6e7] * 2])
def test_a_touch_goes_on_when_time_stands_goes_back_or_loops(times):
    touched = list(follow_touches(result(time, peak()) for time in times))
    assert [t.phase for r in touched for t in r.touches] == ["down", *["move"] * 4, "up"]


def test_a_finger_that_is_misnamed_for_a_frame_keeps_its_touch():
    names = ["index", "index", "middle", "middle", "index"]
    touched = follow_touches(result(n * 1e9 / 30, peak(finger=f)) for n, f in enumerate(names))
    assert events(touched) == [("index", "down"), ("index", "up")]


def test_a_second_finger_beside_the_first_is_a_second_touch():
    frames = [[peak()]] * 2 + [[peak(), peak(160, "middle")]] * 2 + [[peak(160, "middle")]] * 2
    touched = follow_touches(result(n * 1e9 / 30, *peaks) for n, peaks in enumerate(frames))
    assert events(touched) == [
        ("index", "down"),
        ("middle", "down"),
        ("index", "up"),
        ("middle", "up"),
    ]


def smoothed(xs):
    touched = list(follow_touches(result(n * 1e9 / 30, peak(x)) for n, x in enumerate(xs)))
    return np.array([r.touches[0].x for r in touched[1:-1]])


def test_a_resting_finger_jitters_half_as_much():
    jitter = np.random.default_rng(0).normal(0, PALM_PIXELS / 180, 300)  # Half a millimetre.
    assert smoothed(100 + jitter).std() < jitter.std() / 2


@pytest.mark.parametrize("mm_per_second", [30, 100, 500])
def test_a_moving_finger_is_followed_within_a_millimetre(mm_per_second):
    pixels_per_mm = PALM_PIXELS / 90
    xs = np.arange(30) / 30 * mm_per_second * pixels_per_mm
    assert np.abs(smoothed(xs) - xs[1:]).max() < pixels_per_mm


_PEAKS = st.dictionaries(st.sampled_from(FINGERS), st.floats(0, 448), max_size=3)
_FRAMES = st.lists(
    st.tuples(st.integers(-(10**8), 2 * 10**8), st.integers(0, 1), _PEAKS), max_size=40
)


@given(_FRAMES, st.sampled_from([None, ValueError, KeyboardInterrupt]))
def test_every_down_gets_one_up_whatever_happens(frames, failure):
    def results():
        time_ns = 0
        for step_ns, hand_id, peaks in frames:
            time_ns += step_ns
            yield result(time_ns, *(peak(x, name) for name, x in peaks.items()), hand_id=hand_id)
        if failure:
            raise failure

    heard, raised = [], None
    try:
        heard.extend(follow_touches(results()))
    except (ValueError, KeyboardInterrupt) as error:
        raised = type(error)
    assert (raised, open_touches(heard)) == (failure, set())
    assert sum(not each.end_of_stream for each in heard) == len(frames)
