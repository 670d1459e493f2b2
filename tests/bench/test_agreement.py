import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pvpp import Contact
from pvpp_bench.data.sampling import thin
from pvpp_bench.metrics.agreement import Prediction, compare, shortfalls
from pvpp_runtime.bundle.manifest import Floor


def frame(bins, peaks=(), labels=(0, 0, 0, 0, 0)):
    return [
        Prediction(np.uint8([bins]), Contact(*labels), np.reshape(peaks, (-1, 2)).astype(float))
    ]


def test_sums_over_all_frames_come_before_the_ratios():
    references = [frame([2, 3, 1, 0], [(0, 0)]), frame([8, 0, 0, 0]), frame([0, 0, 0, 0])]
    candidates = [frame([2, 1, 0, 4], [(0, 0)]), frame([7, 0, 0, 0]), frame([2, 0, 0, 0])]
    found = compare(references, candidates)
    assert found.contact_iou == 2 / 5
    assert found.volumetric_iou == (1.5 + 0.75 + 48) / (1.5 + 3 + 0.75 + 6 + 80 + 1.5)
    assert found.contact_accuracy == 2 / 3
    assert (found.frames, found.frames_with_contact) == (3, 1)


def test_peaks_match_one_to_one_within_eight_pixels():
    reference = frame([0], [(0, 0), (100, 0), (200, 0)])
    candidate = frame([0], [(0, 8), (100, 8.1), (199, 0), (201, 0)])
    assert compare([reference], [candidate]).peak_f1 == pytest.approx(2 * 2 / 7)


def test_labels_agree_on_the_same_side_of_a_half():
    pair = frame([0], labels=(0.1, 0.49, 0.9, 0, 1)), frame([0], labels=(0.4, 0.51, 0.6, 0, 1))
    assert compare([pair[0]], [pair[1]]).label_agreement == 4 / 5


def test_empty_maps_never_count_as_agreement():
    found = compare([frame([0, 0])], [frame([0, 0])])
    assert (found.contact_iou, found.volumetric_iou, found.peak_f1) == (None, None, None)
    assert len(shortfalls(found, Floor())) == 3


@given(st.integers(0, 3000), st.integers(2, 99))
def test_thinning_spreads_evenly_over_footage_of_any_length(length, most):
    kept = thin(range(length), most)
    assert min(length, most // 2) <= len(kept) <= most
    assert len(kept) < 2 or kept == list(range(0, length, kept[1]))
