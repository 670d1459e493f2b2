"""ContactLabelDB's layout, written here from its description."""

import json
import os
import pickle

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pvpp import Contact
from pvpp_bench.data import find_recordings, labelled_frames, open_footage
from pvpp_bench.data.actions import label_of_action
from pvpp_bench.data.files import DatasetError
from pvpp_bench.data.force import read_force_kpa
from pvpp_bench.data.recording import find_splits
from pvpp_bench.metrics.scores import Tally
from pvpp_runtime.sources import CameraSettings, open_source
from tests.support.media import encode

ONE_NEWTON_KPA = 640  # On a cell of 1.25 mm squared.


@pytest.mark.parametrize(
    ("action", "label"),
    [
        ("index_press_low", [0, 1, 0, 0, 0, 0]),
        ("index-and-thumb_press_high", [1, 1, 0, 0, 0, 1]),
        ("index-and-middle slide", [0, 1, 1, 0, 0, -1]),
        ("fingers-onebyone_high", [1, 1, 1, 1, 1, -1]),
        ("grasp_all-fingers", [1, 1, 1, 1, 1, -1]),
        ("grasp_index_low", [1, 1, 0, 0, 0, 0]),
        ("Pinky_No-Contact", [0, 0, 0, 0, 0, -1]),
        ("ring_slow_slide", [0, 0, 0, 1, 0, -1]),
    ],
)
def test_an_actions_name_gives_its_label(action, label):
    assert label_of_action(action).tolist() == label


@given(st.integers(2, 5), st.sampled_from(["<f4", ">f8", "<u2", "<i8"]), st.sampled_from("CF"))
def test_any_pickled_array_of_counts_reads_as_kilopascals(tmp_path_factory, protocol, dtype, order):
    counts = np.zeros((105, 185), dtype, order)
    counts[3, 7] = 1736
    path = tmp_path_factory.mktemp("force") / "00000.pkl"
    path.write_bytes(pickle.dumps(counts, protocol))
    kpa = read_force_kpa(path)
    assert (kpa.shape, kpa[3, 7], kpa.sum()) == ((105, 185), *[pytest.approx(ONE_NEWTON_KPA)] * 2)


def test_a_force_file_that_calls_a_function_runs_nothing(tmp_path):

    class Calls:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    for content in (Calls(), np.array([[Calls()]]), [1, 2], np.full((2, 2), np.nan)):
        (tmp_path / "0.pkl").write_bytes(pickle.dumps(content))
        with pytest.raises(DatasetError, match=r"0\.pkl"):
            read_force_kpa(tmp_path / "0.pkl")
    assert not (tmp_path / "ran").exists()


def write_recording(folder, counts, homographies):
    """Two cameras see a hand, with its palm at pixel (640, 350)."""
    jpeg = encode(
        np.roll(next(open_source("sample").frames()).content.pixels, (60, 200), (0, 1))[:, :900],
        "JPEG",
    )
    for name in ("camera_A1", "camera_7", "force"):
        (folder / name).mkdir(parents=True)
    for number, cells in enumerate(counts):
        (folder / f"force/{number:05}.pkl").write_bytes(pickle.dumps(cells))
        for camera in ("A1", "7"):
            (folder / f"camera_{camera}/{number:05}.jpg").write_bytes(jpeg)
    poses = {str(n): {"homography": h, "imgpts": None} for n, h in enumerate(homographies)}
    meta = {
        "camera_ids": ["A1", 7],
        "num_frames": len(counts),
        "timesteps": [1.6e9 + number / 15 for number in range(len(counts))],
        "is_weak": False,
        "camera_calibrations": {"A1": poses, "7": poses},
    }
    (folder / "meta.json").write_text(json.dumps(meta), encoding="utf-8-sig")


def centre_of_pressure(item):
    box, weights = item.crop.box, item.pressure_kpa / item.pressure_kpa.sum()
    rows, columns = np.mgrid[:448, :448] + 0.5
    x, y = (weights * columns).sum() * box.width / 448, (weights * rows).sum() * box.height / 448
    return box.x0 + x, box.y0 + y


def test_a_sensors_reading_lands_where_its_homography_says(tmp_path, local):
    pressed, faint = np.zeros((2, 105, 185), np.float32)
    pressed[68:73, 126:131], faint[70, 128] = 100, 1
    scale = np.diag([5, 5, 1]).tolist()
    for action in ("index_press_high", "calibration"):
        write_recording(
            tmp_path / "train/p01" / action, [pressed, faint, pressed], [scale, scale, None]
        )
    recordings = find_recordings(tmp_path)
    assert [(r.folder.name, r.camera) for r in recordings] == [
        ("index_press_high", c) for c in ("A1", "7")
    ]
    (full,), (too_light,), no_pose = labelled_frames(local.models.hands, recordings[0])
    assert (full.label.tolist(), too_light.label.tolist(), no_pose) == (
        [0, 1, 0, 0, 0, 1],
        [0] * 6,
        [],
    )
    assert centre_of_pressure(full) == pytest.approx((640.5, 350.5), abs=0.05)
    assert full.pressure_kpa.max() == pytest.approx(100 / 1736 * ONE_NEWTON_KPA)


def test_pressurevisiondb_puts_its_sensor_where_its_camera_sees_it(tmp_path, local):
    pressed = np.zeros((105, 185), np.float32)
    pressed[40:45, 90:95] = 100
    rotation, shift_mm = np.array([1.9, 0.3, -0.2]), np.array([-40.0, 130, 700])
    intrinsics = {"fx": 1400, "fy": 1390, "cx": 620, "cy": 370}
    extrinsics = np.eye(4)
    extrinsics[:3] = np.c_[cv2.Rodrigues(rotation)[0], shift_mm]
    metadata = {
        "num_cameras": 1,
        "num_frames": 2,
        "timesteps": [0, 1 / 3],
        "participant": {"Skintone": 30},
        "camera_calibrations": {"0": {"ModelViewMatrix": extrinsics.tolist(), **intrinsics}},
    }
    for action in (
        "train_fold_1/ann/pinch_left",
        "train_fold_1/ann/type_ipad_5x",
        "test/bo/a_left",
    ):
        write_recording(folder := tmp_path / action, [pressed, 0 * pressed], [])
        (folder / "camera_7").rename(folder / "camera_0")
        (folder / "meta.json").unlink()
        (folder / "metadata.json").write_text(json.dumps(metadata))
    (recording,), _ = find_splits(tmp_path)
    (touching,), (lifted,) = labelled_frames(local.models.hands, recording)
    assert {*touching.label, *lifted.label} == {-1}
    cell_mm = np.array([[14 + 135 * (1 - 42 / 105), -1, 16 + 235 * 92 / 185]])
    matrix = np.array([[1400.0, 0, 620], [0, 1390, 370], [0, 0, 1]])
    expected = cv2.projectPoints(cell_mm, rotation, shift_mm, matrix, None)[0].ravel()
    assert centre_of_pressure(touching) == pytest.approx(expected + 0.5, abs=0.1)


def test_an_action_without_a_label_and_a_damaged_meta_file_are_named(tmp_path, local):
    write_recording(tmp_path / "wave", [np.zeros((105, 185))], [None])
    with pytest.raises(DatasetError, match="wave gives no label"):
        list(labelled_frames(local.models.hands, find_recordings(tmp_path)[0]))
    (tmp_path / "wave/meta.json").write_text(
        '{"num_frames": 0, "timesteps": [], "camera_ids": ["../up"]}'
    )
    with pytest.raises(DatasetError, match=r"meta\.json is no valid meta file: camera_ids"):
        find_recordings(tmp_path)


def test_the_papers_metrics_sum_before_they_divide():
    tally, empty = Tally(), np.zeros((1, 3), np.uint8)
    tally.add([np.float32([[10, 20, 0]])], [np.uint8([[5, 0, 3]])])  # 12, 0 and 3 kPa.
    tally.add([np.float32([[0, 0, 15]])], [empty])
    tally.add_weak(False, [empty])
    assert tally.scores().ratios() == {
        "contact_accuracy": 1 / 2,
        "contact_iou": 1 / 4,
        "volumetric_iou": 10 / (12 + 20 + 3 + 15),
        "weak_contact_accuracy": 1,
    }
    assert tally.scores().details["full"] == {
        "frame_precision": 1,
        "frame_recall": 1 / 2,
        "frame_f1": 2 / 3,
        "pixel_precision": 1 / 2,
        "pixel_recall": 1 / 3,
    }


def test_label_accuracy_counts_only_the_labels_that_are_known():
    tally = Tally()
    tally.add_weak(True, [np.zeros((1, 3), np.uint8)])
    tally.add_label("weak", label_of_action("index_press_high"), Contact(0.9, 0.6, 0, 0, 0, 0.1))
    tally.add_label("weak", label_of_action("thumb_slide"), Contact(0.4, 0.1, 0, 0, 0, 0.1))
    details = tally.scores().details["weak"]
    names = ("thumb", "index", "high_force", "any_finger")
    assert [details[f"{name}_label_accuracy"] for name in names] == [0, 1, 0, 1 / 2]


def test_a_data_sets_top_folder_gives_only_its_training_split_to_train_on(tmp_path):
    meta = '{"camera_ids": ["0"], "num_frames": 0, "timesteps": [], "is_weak": true}'
    top = tmp_path / "a test of mine"
    tests = ("data_weak_test", "testset", "myTestData", "../elsewhere")
    for split in ("data_weak_train", "data_sensel_val", "latest", *tests):
        (top / split / "person/index_press_low/camera_0").mkdir(parents=True)
        (top / split / "person/index_press_low/meta.json").write_text(meta)
    (top / "Test").symlink_to(tmp_path / "elsewhere")
    names = [[each.folder.parts[-3] for each in split] for split in find_splits(top)]
    assert names == [["data_weak_train", "latest"], ["data_sensel_val"]]
    assert len(find_splits(top / "data_weak_test")[0]) == 1
    assert len(open_footage(str(top), CameraSettings(), for_training=True).recordings) == 2
