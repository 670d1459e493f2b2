import shutil
from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pvpp_bench.data import find_recordings
from pvpp_bench.data.actions import label_of_action
from pvpp_bench.data.labelled import true_hand
from pvpp_runtime.pipeline import crop_stream
from pvpp_runtime.sources import open_source
from pvpp_train.simulator.desk import Desk
from pvpp_train.simulator.mesh import hand_mesh
from pvpp_train.simulator.raster import rasterize
from tests.support import scenes
from tests.support.commands import run
from tests.train.conftest import SMALL


def test_the_real_tracker_finds_the_simulated_hands_on_their_own_side(labelled, local):
    found = []
    for recording in find_recordings(labelled):
        frames = crop_stream(local.models.hands, recording.frames())
        for frame, hands in zip(frames, recording.truth().frames, strict=True):
            seen = [(true_hand(c.hand.landmarks, hands), c.hand.side) for c in frame.crops]
            found.append(all((hand, hand.side) in seen for hand in hands))
    assert np.mean(found) >= 0.95


def test_the_trackers_depths_are_on_the_scale_of_its_pixels(labelled, local):
    found, true = [], []
    for recording in find_recordings(labelled):
        truth = recording.truth()
        for frame in crop_stream(local.models.hands, recording.frames()):
            for crop in frame.crops:
                if hand := true_hand(crop.hand.landmarks, truth.frames[frame.number]):
                    away_mm = np.array(hand.landmarks_mm) @ truth.camera.rotation[2]
                    away_mm += truth.camera.translation_mm[2]
                    true += [*(away_mm / away_mm[0] - 1) * truth.camera.matrix[0][0]]
                    found += [*crop.hand.depths]
    assert 0.75 < np.dot(found, true) / np.dot(found, found) < 1.33


def test_the_sensor_the_touches_and_the_camera_tell_one_story(labelled):
    touches = 0
    for recording in find_recordings(labelled):
        truth = recording.truth()
        matrix, turn, shift = (np.array(value) for _, value in truth.camera)
        pose = recording.meta().camera_calibrations["0"]["0"]
        for number, hands in enumerate(truth.frames):
            kpa, pressing = recording.pressure_kpa(number), [t for h in hands for t in h.touches]
            total_n = sum(touch.force_n for touch in pressing)
            assert kpa.sum() * 1.25**2 / 1000 == pytest.approx(total_n, rel=0.03, abs=0.03)
            for hand in hands:
                pixels, _ = cv2.projectPoints(
                    np.array(hand.landmarks_mm), turn, shift, matrix, None
                )
                np.testing.assert_allclose(pixels[:, 0], hand.landmarks, atol=0.05)
                assert sum(height == 0 for height in hand.heights_mm) >= len(hand.touches)
            for touch in pressing:
                cell = np.array([[[touch.x_mm, touch.y_mm]]]) / 1.25 - 0.5
                pixel = cv2.perspectiveTransform(cell, np.array(pose.homography)).ravel() + 0.5
                assert pixel == pytest.approx((touch.x, touch.y), abs=0.01)
                assert touch.force_n < 0.1 or kpa[int(touch.y_mm / 1.25), int(touch.x_mm / 1.25)]
                touches += 1
    assert touches > 20


def test_a_prompted_scene_does_what_its_name_says(prompted):
    for recording in find_recordings(prompted):
        assert not (recording.folder / "force").exists()
        for (hand,) in recording.truth().frames:
            pressing = [height == 0 for height in hand.heights_mm]
            assert pressing == label_of_action(recording.folder.name)[:5].tolist()


def fingertip(height_mm=0, force_n=0):
    """Return the Lab of the index nail's end, the tip's width, and the table's darkest by it."""
    stroke = scenes.Stroke((1,), -1, 1, (scenes.INDEX_AT,), force_n, height_mm or 9)
    scene = scenes.scripted(0.01, [stroke], span_mm=250, target=np.array([*scenes.INDEX_AT, 0]))
    grey = Desk(np.full_like(scene.desk.painting, 200))
    (shot,) = scenes.film(replace(scene, desk=grey), 30)
    (hand,) = shot.hands
    tip = hand.vertices[np.linalg.norm(hand.vertices - hand.landmarks[8], axis=1) < 12]
    lab = cv2.cvtColor(shot.pixels, cv2.COLOR_RGB2Lab)

    def at(point):
        return cv2.getRectSubPix(lab, (9, 9), scene.camera.project(point)[:2].tolist()).mean((0, 1))

    darkest = min(at(hand.pads[1] * (1, 1, 0) + np.array([0, y, 0]))[0] for y in range(3, 15))
    mesh = hand_mesh()
    nail_end = (mesh.finger == 1) & (np.linalg.norm(mesh.on_tip - (0, 4, 4), axis=1) < 3)
    return at(hand.vertices[nail_end].mean(axis=0)), np.ptp(tip[:, 0]), darkest


def test_a_fingertip_blanches_and_flattens_and_its_shadow_closes_in():
    (_, _, far), (resting, slim, near), (pressed, wide, _) = (
        fingertip(20),
        fingertip(1),
        fingertip(0, 15),
    )
    assert near < far - 30
    assert pressed[0] > resting[0] + 3  # Lighter,
    assert pressed[1] < resting[1] - 3  # and less red.
    assert wide > slim + 0.5


@given(st.lists(st.floats(-5, 25, width=32), min_size=6, max_size=6))
def test_a_triangle_covers_the_pixels_whose_centres_it_holds(values):
    corners = np.float32(values).reshape(3, 2)
    both_ways = np.array([[0, 1, 2], [2, 1, 0]])
    covered = rasterize(np.pad(corners, ((0, 0), (0, 1))), both_ways, 20, 20)
    drawn = set(zip(covered.columns.tolist(), covered.rows.tolist(), strict=True))
    for x, y in np.ndindex(20, 20):
        inside = cv2.pointPolygonTest(corners, (x + 0.5, y + 0.5), True)
        assert abs(inside) < 0.01 or ((x, y) in drawn) == (inside > 0)


def test_a_rerun_fills_the_gaps_with_the_same_scenes_and_other_settings_are_refused(
    labelled, tmp_path
):
    folder = shutil.copytree(labelled, tmp_path / "copy")
    shutil.rmtree(folder / "scene-00003")
    run("pvpp-train", "simulate", folder, "--scenes", 7, "--seed", 77, *SMALL)
    for name in ("truth.json", "camera_0/00007.jpg"):
        again, before = (root / "scene-00003/hover" / name for root in (folder, labelled))
        assert again.read_bytes() == before.read_bytes()
    assert "other settings" in run("pvpp-train", "simulate", folder, *SMALL, status=1).stderr


def test_a_video_holds_the_scenes_in_turn(tmp_path):
    run("pvpp-train", "simulate", tmp_path / "look.mp4", "--scenes", 2, *SMALL)
    times = [frame.capture_time_ns / 1e9 for frame in open_source(tmp_path / "look.mp4").frames()]
    assert times == pytest.approx(np.arange(16) / 4)
