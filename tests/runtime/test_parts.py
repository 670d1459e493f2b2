import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pvpp import Box
from pvpp.parts import PARTS, TIPS
from pvpp_runtime.parts import hand_model
from pvpp_runtime.steps.crop import HandCrop
from pvpp_runtime.steps.hands import TrackedHand
from pvpp_runtime.steps.parts import contact_on_hand

BOX = Box(0, 0, 448, 448)


def on_hand(bins, tracked, known, others=()):
    return contact_on_hand(HandCrop(tracked, BOX, None, others), bins, known)


MODEL = hand_model()


def from_above(points, side="right"):
    """Two pixels to the millimetre, with the back of the hand towards the camera."""
    return (2 * points * (1 if side == "right" else -1, -1, -1) + (224, 400, 0)).astype(np.float32)


def hand(side="right", shift=0):
    landmarks = from_above(MODEL.landmarks, side)
    return TrackedHand(
        0, landmarks[:, :2] + shift, 0, 1 if side == "right" else -1, landmarks[:, 2]
    )


def pressed_under(part, side="right", level=5):
    x, y, _ = from_above(MODEL.vertices[MODEL.part == PARTS.index(part)], side).mean(axis=0)
    rows, columns = np.indices((448, 448))
    return (level * (np.hypot(columns - x, rows - y) < 10)).astype(np.uint8)


def touching(parts):
    return [part for part, state in parts.states.items() if state == "touching"]


@given(st.integers(0, 2**32), st.sampled_from(["left", "right"]))
def test_the_mesh_follows_a_hand_that_is_moved_turned_and_scaled(seed, side):
    rng = np.random.default_rng(seed)
    turn, _ = np.linalg.qr(rng.normal(size=(3, 3)))
    turn *= np.linalg.det(turn) * (1 if side == "right" else -1)
    scale, shift = rng.uniform(0.5, 5), rng.uniform(-500, 500, 3)
    vertices, normals = MODEL.fit(scale * MODEL.landmarks @ turn + shift, side)
    np.testing.assert_allclose(vertices, scale * MODEL.vertices @ turn + shift, atol=0.05)
    np.testing.assert_allclose(normals, MODEL.normals @ turn, atol=1e-3)


@pytest.mark.parametrize("side", ["left", "right"])
@pytest.mark.parametrize("part", PARTS)
def test_a_press_marks_the_part_over_it_and_only_its_underside(part, side):
    parts = on_hand(pressed_under(part, side), hand(side), PARTS)
    assert touching(parts) == [part]
    assert parts.pressure_kpa[part] == 12
    marked = parts.vertex_kpa > 0
    assert set(MODEL.part[marked]) == {PARTS.index(part)}
    assert (MODEL.normals[marked, 2] < 0).all()


def test_parts_that_the_weights_never_saw_are_unknown_even_under_pressure():
    parts = on_hand(pressed_under("palm") | pressed_under("ring_tip"), hand(), TIPS)
    expected = dict.fromkeys(PARTS, "unknown") | dict.fromkeys(TIPS, "not_touching")
    assert parts.states == expected | {"ring_tip": "touching"}
    assert parts.pressure_kpa["palm"] is None
    assert (np.isnan(parts.vertex_kpa) == ~np.isin(np.take(PARTS, MODEL.part), TIPS)).all()


def test_a_press_nearer_to_the_other_hand_is_not_this_ones():
    bins, beside = pressed_under("index_tip"), hand(shift=np.float32([30, 0]))
    assert touching(on_hand(bins, beside, TIPS))
    assert not touching(on_hand(bins, beside, TIPS, [hand().landmarks]))
