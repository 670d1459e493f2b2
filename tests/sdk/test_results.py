import json

import numpy as np
import pytest

from pvpp import Box, Contact, Hand, Peak, PvppError, Result


def hand_over(box, bins):
    peaks = (Peak(1.5, 2.5, 6.0, "index"),)
    return Hand(0, "left", box, np.zeros((21, 2), np.float32), Contact(0, 1, 0, 0, 0), peaks, bins)


def test_bins_stand_for_the_papers_pressures():
    bins = np.resize(np.arange(9, dtype=np.uint8), (448, 448))
    pressure_kpa = hand_over(Box(0, 0, 1, 1), bins).pressure_kpa
    assert pressure_kpa.dtype == np.float32
    assert pressure_kpa[0, :9].tolist() == [0, 0.75, 1.5, 3, 6, 12, 24, 48, 80]


def test_the_pressure_image_stretches_each_map_over_its_box_and_keeps_the_higher():
    corner = np.zeros((448, 448), np.uint8)
    corner[:224, 224:] = 8
    hands = hand_over(Box(10, 20, 50, 40), corner), hand_over(Box(40, 0, 60, 25), corner * 0 + 3)
    expected = np.zeros((45, 70), np.float32)
    expected[0:25, 40:60] = 3
    expected[20:30, 30:50] = 80
    np.testing.assert_array_equal(Result(0, 0, 70, 45, hands).pressure_image(), expected)


def test_without_maps_there_is_no_pressure_image_rather_than_an_empty_one():
    with pytest.raises(PvppError, match="maps=True"):
        Result(0, 0, 9, 9, (hand_over(Box(0, 0, 9, 9), None),)).pressure_image()


def test_json_has_the_python_names_less_the_maps():
    line = json.loads(json.dumps(Result(3, 4, 9, 8, (hand_over(Box(0, 1, 9, 8), None),)).to_dict()))
    (hand,) = line.pop("hands")
    frame = {"frame_number": 3, "capture_time_ns": 4, "width": 9, "height": 8}
    stream = {"touches": [], "dropped_frames": 0, "end_of_stream": False, "stage_times": None}
    assert line == frame | stream | {
        "hints": [],
        "alerts": [],
        "surface_width_mm": None,
        "surface_height_mm": None,
    }
    assert list(hand) == ["id", "side", "box", "landmarks", "contact", "peaks", "parts", "forecast"]
    unmeasured = dict.fromkeys(["x_mm", "y_mm", "area_mm2", "force_n"])
    assert hand["peaks"] == [
        {"x": 1.5, "y": 2.5, "pressure_kpa": 6, "finger": "index"} | unmeasured
    ]
    assert hand["contact"]["high_force"] is None
