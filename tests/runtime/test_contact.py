"""A finger's contact probability, read from the map."""

import math
from types import SimpleNamespace

import numpy as np
import pytest

from pvpp import Box, Contact
from pvpp_runtime.steps.contact import contact_at_fingertips
from pvpp_runtime.steps.crop import HandCrop

LABELS = Contact(0.5, 0.5, 0.5, 0.5, 0.5, 0.25)
TIPS = np.float32([(20, 60), (40, 30), (50, 30), (60, 30), (70, 30)])


def read(*peaks, other_hands=()):
    """One cell is one pixel here, and a palm is 40. Each peak has a wide skirt."""
    landmarks = np.full((21, 2), (50, 60), np.float32)
    landmarks[0], landmarks[4::4] = (50, 100), TIPS
    logits = -np.arange(9, dtype=np.float32)[:, None, None] * np.ones((112, 112), np.float32)
    rows, columns = np.indices((112, 112))
    for x, y, margin in peaks:
        logits[4] = np.maximum(logits[4], margin - 0.2 * np.hypot(columns - x, rows - y))
    others = tuple(landmarks + shift for shift in other_hands)
    crop = HandCrop(SimpleNamespace(landmarks=landmarks), Box(0, 0, 111, 111), None, others)
    return contact_at_fingertips(LABELS, logits, crop)


def test_a_peak_counts_for_the_nearest_finger_alone_even_where_it_is_too_low_to_press():
    contact = read((41, 31, 2), (70, 28, -0.25))
    assert contact.index > 0.999
    assert contact.pinky == pytest.approx(1 / (1 + math.e))
    assert max(contact.thumb, contact.middle, contact.ring) < 0.001
    assert contact.high_force == LABELS.high_force


def test_a_peak_far_from_the_tips_or_nearer_to_another_hand_counts_for_no_finger():
    assert read((100, 100, 2)) == read((78, 30, 2), other_hands=[(10, 0)]) == read()
    assert read((78, 30, 2)).pinky > 0.999
