"""Calibration and measurement, against the simulator's camera and arithmetic."""

import json
import subprocess
from dataclasses import replace

import cv2
import numpy as np
import PIL.Image
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pvpp import Box, Contact, Hand, SurfaceError
from pvpp.frame import Image
from pvpp.paper import BIN_LOWER_EDGE_KPA, BIN_PRESSURE_KPA, CROP_SIZE
from pvpp_runtime.bundle.bins import to_bins
from pvpp_runtime.sources import CameraSettings, Source, open_source
from pvpp_runtime.sources.calibration import as_calibrated, camera_record
from pvpp_runtime.steps.alerts import AlertMonitor
from pvpp_runtime.steps.crop import CroppedFrame, crop_box
from pvpp_runtime.steps.peaks import finger_peaks
from pvpp_runtime.surface import Surface
from pvpp_runtime.surface.board import board_picture, find_board, no_board
from pvpp_runtime.surface.calibrate import from_board
from pvpp_runtime.surface.file import SURFACE_FILE
from pvpp_train.simulator.contact import patches
from pvpp_train.simulator.desk import Desk
from tests.support import scenes
from tests.support.commands import invoke, program, run
from tests.support.media import encode, write_video

FULL_HD = (1920, 1080)
ON_BOARD = np.mgrid[0:251:25, 0:176:25].reshape(2, -1).T.astype(float)


def with_board(scene):
    """Paint the board onto the table, whose painting starts 100 mm left and 200 mm up."""
    painting = np.full((800, 800, 3), 150, np.uint8)
    painting[330:520, 265:535] = 235
    painting[337:512, 275:525] = (30 + 0.8 * board_picture(25))[..., None]
    return replace(scene, desk=Desk(painting))


def table_pixels(camera, points_mm):
    return camera.project(np.pad(points_mm * (1, -1), ((0, 0), (0, 1))))[:, :2]


def photograph(camera, k1=0.0, seed=0, board=None):
    """The board alone, through a lens with distortion, blurred and with noise."""
    page = np.pad(
        30 + 0.8 * (board_picture(100) if board is None else board), 40, constant_values=235
    ).astype(np.uint8)
    from_page = np.array([[0.25, 0, 165.125], [0, -0.25, -127.625], [0, 0, 1]])
    size = camera.width, camera.height
    flat = cv2.warpPerspective(
        cv2.GaussianBlur(page, (0, 0), 1.2),
        camera.surface_to_pixels @ from_page,
        size,
        borderValue=120,
    )
    matrix = camera.matrix - np.array([[0, 0, 0.5], [0, 0, 0.5], [0, 0, 0]])
    maps = (
        cv2.initInverseRectificationMap(
            matrix, np.array([k1, 0, 0, 0]), None, matrix, size, cv2.CV_32FC1
        )
        if k1
        else None
    )
    bent = cv2.remap(flat, *maps, cv2.INTER_LINEAR) if k1 else flat
    noisy = cv2.GaussianBlur(bent, (0, 0), 0.8) + np.random.default_rng(seed).normal(
        0, 3, bent.shape
    )
    return np.dstack([noisy.clip(0, 255).astype(np.uint8)] * 3)


def paper_camera(target=(300, -225, 0), **changes):
    return scenes.aimed_camera(FULL_HD, np.array(target, float), **{"span_mm": 1090} | changes)


def test_a_board_under_a_hand_at_the_papers_pose_calibrates_to_a_millimetre(tmp_path):
    scene = scenes.scripted(0.1, [scenes.press(-1, 1, (300, -160))], size=FULL_HD, span_mm=1090)
    camera = replace(scene.camera, blur_pixels=1.0, noise_levels=4)
    picture = scenes.pictures(with_board(replace(scene, camera=camera)))[0]
    assert len(find_board(Image(picture, "rgb")).ids) < 42  # Of 54.
    (tmp_path / "board.jpg").write_bytes(encode(picture, "JPEG", quality=85))
    assert "mm RMS" in run("pvpp-surface", "calibrate", "board.jpg", cwd=tmp_path).stderr
    plane = Surface.open(tmp_path / "surface.json").plane(*FULL_HD)
    # The painting's pixels are counted from their centres.
    errors = plane.to_mm(table_pixels(camera, ON_BOARD + np.array([174.5, 136.5]))) - ON_BOARD
    print(f"worst error on the board: {np.hypot(*errors.T).max():.2f} mm")
    assert np.hypot(*errors.T).max() < 1


def test_with_enough_views_a_wide_lens_is_undistorted():
    k1, rng = -0.25, np.random.default_rng(0)
    waved = [
        paper_camera(
            (300 + x, -225 + y, 0),
            span_mm=800,
            elevation_degrees=rng.uniform(50, 80),
            bearing_degrees=rng.uniform(-25, 25),
        )
        for x in (-230, 0, 230)
        for y in (-110, 110)
    ]
    resting = paper_camera(span_mm=800)
    views = [find_board(Image(photograph(camera, k1), "rgb")) for camera in (*waved, resting)]
    wide = ON_BOARD * 2 + (50, 50)
    rays = (table_pixels(resting, wide) - resting.matrix[:2, 2]) / resting.matrix[0, 0]
    pixels = (
        resting.matrix[:2, 2]
        + resting.matrix[0, 0] * rays * (1 + k1 * (rays**2).sum(axis=1))[:, None]
    )

    def worst_error(some):
        camera = camera_record(Source.named("test"), *FULL_HD)
        plane = from_board(some, camera, 25, (600, 450)).plane(*FULL_HD)
        np.testing.assert_allclose(plane.to_pixels(plane.to_mm(pixels)), pixels, atol=1e-3)
        return np.hypot(*(plane.to_mm(pixels) - wide).T).max()

    assert worst_error(views) < 1 < 4 < worst_error(views[-1:])


@pytest.mark.parametrize("paper", ["a4", "letter"])
def test_the_printed_board_has_squares_of_25_mm(tmp_path, paper):
    run("pvpp-surface", "board", "--paper", paper, cwd=tmp_path)
    subprocess.run(
        [program("pdftoppm"), "-r", "254", "-png", "-singlefile", "board.pdf", "page"],
        cwd=tmp_path,
        check=True,
    )
    view = find_board(Image(np.array(PIL.Image.open(tmp_path / "page.png").convert("RGB")), "rgb"))
    assert len(view.ids) == 54
    np.testing.assert_allclose(np.ptp(view.pixels, axis=0) / 10, (200, 125), atol=0.2)


def test_a_mirrored_camera_is_told_so_and_then_calibrates(tmp_path):
    write_video(tmp_path / "v.mp4", [photograph(paper_camera())[:, ::-1].copy()] * 3)
    assert "--mirror" in run("pvpp-surface", "calibrate", "v.mp4", status=1, cwd=tmp_path).stderr
    run("pvpp-surface", "calibrate", "v.mp4", "--mirror", "--area", "400x300", cwd=tmp_path)
    surface = Surface.open(tmp_path / "surface.json")
    centre = surface.plane(*FULL_HD).to_mm(np.array([[960.0, 540]]))
    assert (surface.camera.mirror, *centre[0]) == (
        True,
        pytest.approx(200, abs=0.3),
        pytest.approx(150, abs=0.3),
    )


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("calibrate a.png", "too little of the board"),
        ("calibrate a.png -o a.png", "won't be overwritten"),
        ("corners a.png 0,0 0,9 9,9 9,0 --area 100x100", "anticlockwise"),
        ("corners a.png 0,0 9,9 9,0 0,9 --area 100x100", "in order"),
        ("corners a.png 200,0 900,0 900,500 200,500 --area 100x100", "outside this 160×90"),
        ("corners a.png 0,0 5,0 9,0 0,9 --area 100x100", "in order"),
    ],
)
def test_a_mistake_is_explained_and_writes_nothing(tmp_path, arguments, cause):
    (tmp_path / "a.png").write_bytes(encode(np.zeros((90, 160, 3), np.uint8)))
    assert cause in run("pvpp-surface", *arguments.split(), status=1, cwd=tmp_path).stderr
    assert [path.name for path in tmp_path.iterdir()] == ["a.png"]


def test_four_corners_hold_at_another_size_but_not_at_another_shape(tmp_path):
    (tmp_path / "a.png").write_bytes(encode(np.zeros((90, 160, 3), np.uint8)))
    corners = ("20,10", "140,10", "140,", "70", "20,70")
    run("pvpp-surface", "corners", "a.png", *corners, "--area", "240×120", cwd=tmp_path)
    surface = Surface.open(tmp_path / "surface.json")
    np.testing.assert_allclose(surface.plane(320, 180).to_mm(np.array([[100.0, 60]])), [[60, 40]])
    with pytest.raises(SurfaceError, match=r"160×90.*160×120"):
        surface.plane(160, 120)


def test_a_corner_may_lie_left_of_the_picture(tmp_path):
    (tmp_path / "a.png").write_bytes(encode(np.zeros((90, 160, 3), np.uint8)))
    corners = ("-20,10", "140,10", "140,70", "-20,70")
    run("pvpp-surface", "corners", "a.png", *corners, "--area", "160x60", cwd=tmp_path)
    plane = Surface.open(tmp_path / "surface.json").plane(160, 90)
    np.testing.assert_allclose(plane.to_mm(np.array([[0.0, 20]])), [[20, 10]])


def test_a_camera_gets_its_recorded_settings_and_another_view_is_refused():
    plain = scenes.surface_of(paper_camera())
    camera = plain.camera.model_copy(update={"focus": 30, "device": "csi://0"})
    surface = plain.model_copy(update={"camera": camera})
    assert as_calibrated(open_source("csi://0"), surface).settings.focus == 30
    for spec, settings, cause in [
        ("csi://1", {}, "Use that camera"),
        ("csi://0", {"rotate": 180}, "--rotate 0"),
        ("csi://0", {"mirror": True}, "no --mirror"),
        ("csi://0", {"focus": 5}, "--focus 30"),
    ]:
        with pytest.raises(SurfaceError, match=cause):
            as_calibrated(open_source(spec, CameraSettings(**settings)), surface)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"homography": [[1, 1, 1]] * 3}, "no inverse"),
        ({"width_mm": float("nan")}, "width_mm"),
        ({"height_mm": 1e9}, "height_mm"),
        ({"format_version": 2}, "newer"),
        ({"format": "pvpp-bundle"}, "no valid surface file"),
    ],
)
def test_a_damaged_file_is_refused_with_its_cause(tmp_path, change, cause):
    (tmp_path / "s.json").write_text(
        json.dumps(scenes.surface_of(paper_camera()).model_dump() | change)
    )
    with pytest.raises(SurfaceError, match=cause):
        Surface.open(tmp_path / "s.json")


def true_map(scene, hand, box):
    """Hertz's pressure at the point of the table that each pixel of the crop shows."""
    cells = (np.mgrid[:CROP_SIZE, :CROP_SIZE][::-1].reshape(2, -1).T + 0.5) / CROP_SIZE
    pixels = box[:2] + cells * (box.width, box.height) - 0.5
    table = cv2.perspectiveTransform(pixels[None], np.linalg.inv(scene.camera.surface_to_pixels))[0]
    kpa = np.zeros(len(table))
    for patch in patches(hand):
        radii = ((table - patch.centre) @ np.linalg.inv(patch.axes)) ** 2
        kpa += 1.5e3 * patch.force_n / patch.area_mm2 * np.sqrt((1 - radii.sum(axis=1)).clip(min=0))
    return kpa.reshape(CROP_SIZE, CROP_SIZE), list(patches(hand))


def force_in_bins_n(patch):
    """Hertz's dome with each ring at its bin's value, which is up to 15% off its own force."""
    highest_kpa = 1.5e3 * patch.force_n / patch.area_mm2
    areas_over = patch.area_mm2 * (1 - (BIN_LOWER_EDGE_KPA[2:] / highest_kpa) ** 2).clip(min=0)
    return -np.diff(areas_over, append=0) @ BIN_PRESSURE_KPA[2:] / 1000


@pytest.mark.parametrize("clipped", [False, True])
@pytest.mark.parametrize("size", [(1920, 1080), (640, 360)])
@pytest.mark.parametrize("height_mm", [350, 700])
def test_a_true_map_gives_its_place_area_and_force(height_mm, size, clipped):
    """With `clipped`, half of the hand is out of the frame."""
    view = {"distance_mm": height_mm * 2**0.5, "span_mm": 2 * height_mm}
    target = np.array([300.0, -215 + clipped * (1.1 * height_mm - 100), 0])
    errors = []
    for force_n in (1.5, 2.5, 4, 6, 9):
        strokes = [scenes.press(-1, 1, force_n=force_n)]
        scene = scenes.scripted(1, strokes, size=size, target=target, **view)
        hand = scene.motions[0].at(0)
        landmarks = scene.camera.project(hand.landmarks)[:, :2]
        box = crop_box(landmarks, *size)
        assert (box.height < 0.8 * box.width) == clipped
        kpa, (patch,) = true_map(scene, hand, box)
        calibrated_at_720p = scenes.aimed_camera((1280, 720), target, **view)
        plane = scenes.surface_of(calibrated_at_720p, 100, 100, 400, 300).plane(*size)
        (peak,) = finger_peaks(to_bins(kpa), box, landmarks, plane=plane)
        assert (peak.x_mm, peak.y_mm) == pytest.approx(patch.centre * (1, -1) - 100, abs=0.3)
        pixel = box.width * box.height / CROP_SIZE**2
        unbinned = plane.measure(peak, pixel * (kpa > 1).sum(), pixel * kpa.sum())
        errors += [
            peak.area_mm2 / patch.area_mm2 - 1,
            unbinned.force_n / patch.force_n - 1,
            peak.force_n / force_in_bins_n(patch) - 1,
        ]
        mapped = Hand(0, "right", box, landmarks, Contact(*[0] * 5), (), to_bins(kpa))
        from_above = plane.top_down([mapped]).pressure_kpa
        assert from_above.shape == (300, 400)
        assert from_above.sum() / 1000 == pytest.approx(peak.force_n, rel=0.08)
        assert from_above[int(peak.y_mm), int(peak.x_mm)] == peak.pressure_kpa
    print(f"worst error of area or force: {np.abs(errors).max():.1%}")
    assert np.abs(errors).max() < 0.05


def test_a_second_run_keeps_the_first_and_an_unlikely_area_is_questioned(tmp_path):
    for name in ("board.pdf", "board.pdf", "board.png"):
        invoke("pvpp-surface", "board", name, cwd=tmp_path)
    cv2.imwrite(str(tmp_path / "a.png"), cv2.imread(str(tmp_path / "board.png"))[::4, ::4])
    said = [
        invoke("pvpp-surface", "calibrate", "a.png", "--area", area, cwd=tmp_path).stderr
        for area in ("260x180", "40x30", "4000x3000")
    ]
    assert ["warning" in text for text in said] == [False, True, True]
    assert Surface.open(tmp_path / "surface.previous.json").width_mm == 40


def test_what_lies_over_the_horizon_is_off_the_surface():
    camera = paper_camera(elevation_degrees=10)
    surface = scenes.surface_of(camera)
    everywhere = np.full((CROP_SIZE, CROP_SIZE), 5, np.uint8)
    sky = Hand(
        0, "left", Box(0, 0, 1920, 200), np.zeros((21, 2)), Contact(*[0] * 5), (), everywhere
    )
    assert not surface.plane(*FULL_HD).top_down([sky]).pressure_bins.any()


@pytest.mark.parametrize("squares", [(7, 10), (5, 7), (8, 6), (9, 7), (11, 8), (10, 9), (12, 7)])
def test_a_board_of_other_squares_is_not_taken_for_ours(squares):
    markers = cv2.aruco.getPredefinedDictionary(cv2.aruco.DICT_4X4_50)
    board = cv2.aruco.CharucoBoard(squares, 1.0, 0.7, markers).generateImage(
        [100 * n for n in squares]
    )
    image = Image(photograph(paper_camera(span_mm=600), board=board), "rgb")
    assert find_board(image) is None
    assert "another ChArUco board" in str(no_board(image, "It"))


@given(st.integers(1, 700), st.integers(1, 700), st.integers(0, 99))
def test_a_picture_of_any_shape_gives_a_view_that_a_file_holds_and_a_stream_can_check(
    width, height, seed
):
    rng = np.random.default_rng(seed)
    image = Image(rng.integers(0, rng.integers(1, 256), (height, width, 3), np.uint8), "rgb")
    surface = scenes.surface_of(scenes.scripted(1).camera).with_view_of(image)
    assert SURFACE_FILE.parse(surface.text().encode(), "it") == surface
    monitor = AlertMonitor()
    for number in range(3):
        time_ns = number * 200_000_000
        monitor.update(
            CroppedFrame(number, time_ns, width, height, ()),
            monitor.sample(image, time_ns),
            surface,
        )
    assert "camera_moved" not in monitor.alerts
