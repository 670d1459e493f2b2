import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pvpp import Box
from pvpp_runtime.steps.peaks import finger_peaks, unnamed_peaks
from tests.support.toy import open_hand

WHOLE = Box(0, 0, 448, 448)
NAMES = ["thumb", "index", "middle", "ring", "pinky"]
TIPS = open_hand()[4::4]


def pressing(*centres, radius=14):
    """Terraced cones of bins up to 6, as the network gives."""
    rows, columns = np.mgrid[:448, :448] + 0.5
    bins = np.zeros((448, 448))
    for x, y in centres:
        bins = np.maximum(bins, 7 - 5 * np.hypot(columns - x, rows - y) / radius)
    return bins.clip(0, 6).astype(np.uint8)


@given(st.sets(st.integers(0, 4)), st.floats(-8, 8), st.floats(-8, 8))
def test_each_pressing_finger_gets_one_named_peak_to_a_fraction_of_a_pixel(fingers, dx, dy):
    centres = TIPS[sorted(fingers)] + (dx, dy)
    peaks = finger_peaks(pressing(*centres), WHOLE, open_hand())
    assert [peak.finger for peak in peaks] == [NAMES[finger] for finger in sorted(fingers)]
    np.testing.assert_allclose(np.reshape([(p.x, p.y) for p in peaks], (-1, 2)), centres, atol=0.3)
    assert all(peak.pressure_kpa == 24 for peak in peaks)


def test_a_peak_in_a_stretched_box_is_in_frame_pixels():
    (peak,) = unnamed_peaks(pressing((112, 336)), Box(100, 50, 500, 250))
    assert (peak.x, peak.y, peak.finger) == (pytest.approx(200), pytest.approx(200), None)


def test_two_fingers_that_share_a_patch_get_a_peak_each():
    bins = pressing(TIPS[1], TIPS[2], radius=36)
    assert len(unnamed_peaks(bins, WHOLE)) == 1
    assert [peak.finger for peak in finger_peaks(bins, WHOLE, open_hand())] == ["index", "middle"]


def test_one_press_under_two_overlapping_fingertips_is_one_peak():
    hand = open_hand()
    hand[12] = TIPS[1] + (8, 0)
    (peak,) = finger_peaks(pressing(TIPS[1] + (3, 0)), WHOLE, hand)
    assert (peak.finger, peak.x) == ("index", pytest.approx(TIPS[1, 0] + 3, abs=0.1))


def test_two_presses_nearest_to_one_fingertip_go_to_two_fingers():
    bins = pressing(TIPS[1] - (12, 0), TIPS[1] + (26, 0), radius=10)
    assert [peak.finger for peak in finger_peaks(bins, WHOLE, open_hand())] == ["index", "middle"]


def test_specks_pressure_under_one_kilopascal_and_contact_far_from_the_fingers_give_no_peak():
    bins = pressing((224, 400))
    bins[109:112, 163:166] = 5
    bins[90:130, 210:240] = 1
    assert finger_peaks(bins, WHOLE, open_hand()) == ()


def test_a_press_that_two_crops_show_is_reported_by_the_nearer_hand_alone():
    near, far = open_hand(), open_hand() + np.float32([0, -45])
    bins = pressing(TIPS[2])
    assert len(finger_peaks(bins, WHOLE, far)) == 1
    assert finger_peaks(bins, WHOLE, far, [near]) == ()
    assert len(finger_peaks(bins, WHOLE, near, [far])) == 1


@given(st.integers(0, 2**32 - 1), st.floats(0.05, 1))
def test_noise_never_gives_a_finger_two_peaks(seed, density):
    rng = np.random.default_rng(seed)
    cells = rng.integers(0, 9, (56, 56), np.uint8) * (rng.random((56, 56)) < density)
    peaks = finger_peaks(cells.repeat(8, 0).repeat(8, 1), WHOLE, open_hand())
    assert len({peak.finger for peak in peaks}) == len(peaks)
    assert all(0 < peak.x < 448 and 0 < peak.y < 448 for peak in peaks)
