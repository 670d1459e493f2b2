import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from pvpp.frame import Image
from pvpp_runtime.steps.crop import crop, crop_box
from tests.support import shared


def test_crops_are_the_authors_crops():
    for golden in shared.golden_crops():
        (pixels,) = shared.clip_pixels(golden["clip"], golden["frame"], golden["frame"] + 1)
        box = crop_box(np.array(golden["landmarks"]), pixels.shape[1], pixels.shape[0])
        assert list(box) == golden["box"]
        # Video decoders differ by a level or two.
        np.testing.assert_allclose(crop(Image(pixels, "rgb"), box), golden["pixels"], atol=2)


def test_a_box_is_one_and_a_half_times_the_hand_and_clipped_edge_by_edge():
    assert crop_box(np.array([(0.0, 100), (40, 200)]), 500, 210) == (0, 75, 95, 210)


@given(
    arrays(float, (21, 2), elements=st.floats(-200, 200)), st.integers(1, 99), st.integers(1, 99)
)
def test_any_landmarks_give_a_box_with_pixels_in_the_frame(landmarks, width, height):
    box = crop_box(landmarks, width, height)
    assert 0 <= box.x0 < box.x1 <= width
    assert 0 <= box.y0 < box.y1 <= height
