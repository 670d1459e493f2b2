import json
from dataclasses import replace
from functools import cache

import cv2
import numpy as np
import pytest

import pvpp
from pvpp import Frame
from pvpp.frame import Image
from pvpp_runtime.sources import open_source
from pvpp_runtime.surface.board import board_picture
from pvpp_train.simulator.camera import aimed_camera
from pvpp_train.simulator.desk import Desk
from pvpp_train.simulator.surfaces import PAINTERS
from tests.support import person, scenes, shared
from tests.support.commands import invoke
from tests.support.live import eventually, is_serving, metric
from tests.support.media import write_video

FPS = 10
RNG = np.random.default_rng(0)


def noisy(pixels, levels=1.5):
    return (pixels + RNG.normal(0, levels, pixels.shape)).clip(0, 255).astype(np.uint8)


def shrunk(pixels):
    return cv2.resize(pixels, None, fx=0.27, fy=0.27, interpolation=cv2.INTER_AREA)


FAULTS = {
    "dim": ("dark", lambda pixels: noisy(0.15 * pixels)),
    "capped": ("dark", lambda pixels: noisy(0 * pixels + 4)),
    "under a finger": ("blurred", lambda pixels: noisy(0 * pixels + (190, 70, 50), 3)),
    "out of focus": ("blurred", lambda pixels: noisy(cv2.GaussianBlur(pixels, (0, 0), 7))),
    "far away": ("hand_too_small", shrunk),
}


def stream(estimator, pictures, surface=False):
    frames = (Frame.rgb(p, capture_time_ns=n * 10**9 // FPS) for n, p in enumerate(pictures))
    surface = surface and surface.text().encode()
    return [r for r in estimator.stream(frames, surface=surface) if not r.end_of_stream]


@cache
def pressing(kind="printed", shift_mm=(0, 0, 0), roll_degrees=0):
    """A press on a table of this kind, and the camera that sees it."""
    camera = aimed_camera(
        scenes.SIZE, scenes.MIDDLE + shift_mm, span_mm=620, roll_degrees=roll_degrees
    )
    desk = Desk(PAINTERS[kind](np.random.default_rng(4)))
    return scenes.pictures(replace(scenes.holding_scene(), desk=desk, camera=camera)), camera


def surface_seen_in(pictures, camera, with_view=True):
    surface = scenes.surface_of(camera, 150, 100, 300, 220)
    return surface.with_view_of(Image(pictures[0], "rgb")) if with_view else surface


def place_mm(result):
    (touch,) = [touch for touch in result.touches if touch.phase != "up"]
    return touch.x_mm, touch.y_mm


@pytest.mark.parametrize("fault", FAULTS)
def test_an_alert_comes_within_a_second_of_its_cause_and_clears(demo, fault):
    (alert, spoil), good = FAULTS[fault], scenes.holding()
    alerts = [result.alerts for result in stream(demo, good + list(map(spoil, good)) + good)]
    assert alerts[:FPS] == [()] * FPS
    assert (alerts[2 * FPS - 1], alerts[-1]) == ((alert,), ())


def test_a_single_picture_has_its_alert_on_both_sides_of_the_wire(either):
    result = either.estimate(Frame.rgb(scenes.holding()[0] // 8))
    assert (result.alerts, result.to_dict()["alerts"]) == (("dark",), ["dark"])


def test_a_plain_table_that_a_hand_leaves_is_no_covered_lens(demo):
    away = scenes.scripted(1, [person.AWAY]).motions
    empty = 2 * scenes.pictures(replace(scenes.holding_scene(), motions=away))
    assert not any(result.alerts for result in stream(demo, scenes.holding() + empty))


@pytest.mark.parametrize("clip", ["desk_cam0", "desk_cam1", "air"])
def test_ordinary_footage_raises_no_alert(demo, clip):
    pictures = shared.clip_pixels(clip, 0, 300, 6)
    height, width = pictures[0].shape[:2]
    surface = scenes.surface_of(aimed_camera((width, height), scenes.MIDDLE))
    assert not any(result.alerts for result in stream(demo, pictures, surface))


@pytest.mark.parametrize("kind", ["printed", "keys", "stone"])
@pytest.mark.parametrize("with_view", [True, False])
def test_after_a_bump_touches_are_in_the_right_place_again_within_a_second(demo, kind, with_view):
    (before, camera), (after, _) = pressing(kind), pressing(kind, (25, -14, 0), 1.5)
    results = stream(demo, before + after, surface_seen_in(before, camera, with_view))
    assert any("camera_moved" in result.alerts for result in results[FPS:])
    assert not results[-1].alerts
    assert place_mm(results[-1]) == pytest.approx(place_mm(results[FPS - 1]), abs=2)


def test_a_bump_while_nothing_ran_is_corrected_from_the_first_frame(demo):
    (before, camera), (after, _) = pressing(), pressing("printed", (25, -14, 0), 1.5)
    surface = surface_seen_in(before, camera).text().encode()
    still, moved = (demo.estimate(Frame.rgb(p[0]), surface=surface) for p in (before, after))
    (expected,), (actual,) = still.hands[0].peaks, moved.hands[0].peaks
    assert (actual.x_mm, actual.y_mm) == pytest.approx((expected.x_mm, expected.y_mm), abs=2)
    assert abs(actual.x - expected.x) > 30


def test_a_view_that_cannot_be_registered_gives_no_millimetres_until_it_is_back(demo):
    (before, camera), (elsewhere, _) = pressing(), pressing("keys", (25, -14, 0))
    surface = surface_seen_in(before, camera)
    results = stream(demo, before + elsewhere + before, surface)
    lost = results[2 * FPS - 1]
    assert (lost.alerts, lost.touches) == (("camera_moved",), ())
    assert [peak.x_mm for peak in lost.hands[0].peaks] == [None]
    assert place_mm(results[-1]) == pytest.approx(place_mm(results[FPS - 1]), abs=1)
    fixed = surface.model_copy(update={"camera_is_fixed": True})
    assert not any(result.alerts for result in stream(demo, before + elsewhere, fixed))


@pytest.mark.parametrize("kind", ["plain", "printed", "wood"])
def test_a_large_object_that_slides_over_a_still_table_and_a_change_of_light_are_no_bump(
    demo, kind
):
    pictures, camera = pressing(kind)
    book, shown = PAINTERS["printed"](np.random.default_rng(9))[:400, :330], []
    for number, picture in enumerate(pictures * 3):
        shown.append(cv2.convertScaleAbs(picture, alpha=1 if number < 20 else 0.6))
        if number < 25:
            left = 5 * max(number - 5, 0)
            shown[-1][100:500, left : left + 330] = book
    results = stream(demo, shown, surface_seen_in(shown, camera))
    assert not any(result.alerts for result in results)
    assert place_mm(results[-1]) == pytest.approx(place_mm(results[FPS - 1]), abs=1)


def test_the_log_the_metrics_and_the_cameras_health_show_an_alert_but_the_server_stays_healthy(
    demo, camera, server, client, caplog
):
    metrics = server.serve_metrics("127.0.0.1:0")
    server.start(demo, open_source(camera.url))
    eventually(lambda: metric(metrics, "pvpp_hands") == 1 and is_serving(server.address, "camera"))
    camera.show([picture // 8 for picture in scenes.holding()])
    assert next(result for result in client.subscribe() if result.alerts).alerts == ("dark",)
    eventually(lambda: not is_serving(server.address, "camera"))
    assert metric(metrics, "pvpp_alert", alert="dark") == 1
    assert is_serving(server.address)
    assert is_serving(server.address, "liveness")
    camera.show(scenes.holding())
    eventually(lambda: metric(metrics, "pvpp_alert") == 0 and is_serving(server.address, "camera"))
    assert caplog.text.count(pvpp.REMEDIES["dark"]) == 1
    eventually(lambda: metric(metrics, "pvpp_touches_total") >= 1)


def test_a_run_has_alerts_in_its_lines_and_their_remedies_in_its_log(demo_bundle, tmp_path):
    clip = write_video(tmp_path / "dark.mp4", [picture // 8 for picture in scenes.holding()])
    done = invoke("pvpp-run", demo_bundle, clip, "--precision", "int8")
    assert json.loads(done.stdout.splitlines()[5])["alerts"] == ["dark"]
    assert done.stderr.count("Add light") == 1


def test_a_new_stream_does_not_forget_that_the_view_is_not_the_calibrated_one(demo):
    (before, camera), (after, _) = pressing("wood"), pressing("wood", (25, -14, 0), 20)
    surface = surface_seen_in(before, camera)
    assert not any(result.alerts for result in stream(demo, before, surface))
    results = stream(demo, after, surface)
    assert {(result.alerts, result.touches) for result in results} == {(("camera_moved",), ())}


def test_a_camera_that_sags_slowly_is_followed(demo):
    pictures, camera = pressing()
    shifts = (np.array([[1, 0, 0], [0, 1, 0.3 * number]]) for number in range(80))
    sagging = [
        cv2.warpAffine(pictures[0], shift, scenes.SIZE, borderMode=cv2.BORDER_REFLECT)
        for shift in shifts
    ]
    results = stream(demo, sagging + sagging[-1:] * 5, surface_seen_in(pictures, camera))
    assert place_mm(results[-1]) == pytest.approx(place_mm(results[3]), abs=3)


def test_a_board_that_fills_two_fifths_of_the_view_can_slide_over_the_table(demo):
    pictures, camera = pressing("wood")
    board, shown = np.dstack([board_picture(55)] * 3), []
    for number in range(30):
        shown.append(noisy(pictures[0]))
        left = 180 + 4 * min(max(number - 9, 0), 10)
        shown[-1][75:460, left : left + 550] = (
            board if number < 24 else pictures[0][75:460, left : left + 550]
        )
    results = stream(demo, shown, surface_seen_in(pictures, camera))
    assert not any("camera_moved" in result.alerts for result in results)


def test_a_clock_that_stands_still_does_not_turn_the_alerts_off(demo):
    pictures = scenes.holding()[:1] + [scenes.holding()[0] // 8] * 30
    results = list(demo.stream((Frame.rgb(p, capture_time_ns=7) for p in pictures), surface=False))
    assert results[30].alerts == ("dark",)
