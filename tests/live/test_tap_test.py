import json
from dataclasses import replace

import numpy as np
import PIL.Image
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pvpp_runtime
from pvpp import Frame, PvppError, SurfaceError
from pvpp.frame import Image
from pvpp_bench.touch import take_tap_test
from pvpp_runtime.backends import Runner
from pvpp_runtime.setup import script
from pvpp_runtime.setup.placement import advise
from pvpp_runtime.setup.scores import Down, score
from pvpp_runtime.sources import open_source
from pvpp_runtime.surface import Surface
from pvpp_runtime.surface.targets import TARGETS_MM, find_targets
from pvpp_train.simulator.camera import aimed_camera
from tests.support import person, scenes
from tests.support.commands import invoke
from tests.support.media import write_video

TARGETS = dict(enumerate(TARGETS_MM, 1))


def area_of(scene):
    return scenes.surface_of(scene.camera, *person.AREA_AT, *person.AREA_MM)


def empty_desk(desk, **camera):
    scene = person.scene_at(desk, seconds=0.01)
    scene = replace(scene, camera=aimed_camera((1280, 720), scenes.MIDDLE, **camera))
    return Image(scenes.pictures(scene)[0], "rgb"), area_of(scene)


@given(st.sets(st.integers(0, 31)), st.lists(st.floats(72, 99), max_size=9), st.floats(0, 2.4))
def test_each_skipped_tap_is_a_miss_and_each_down_while_hovering_is_false(skipped, strays, lag):
    steps = script.make_script(list(TARGETS))
    taps = [step for n, step in enumerate(s for s in steps if s.kind == "tap") if n not in skipped]
    downs = [Down(step.start + lag, TARGETS[step.target] + np.array([3, 4]), 0) for step in taps]
    downs += [Down(seconds, np.zeros(2), 0) for seconds in strays]
    figures = score(downs, steps, TARGETS).figures()
    assert figures.missed == pytest.approx(len(skipped) / 32)
    assert figures.false_per_minute == pytest.approx(len(strays) / ((32 * 2 + 4 * 7) / 60))
    assert figures.error_mm == (pytest.approx(5) if taps else None)
    halves = (score(downs, steps, TARGETS, tunes).mistakes for tunes in (True, False))
    assert sum(halves) == len(skipped) + len(strays)


def test_the_sheets_targets_are_found_where_they_lie():
    image, surface = empty_desk(person.with_targets())
    found = np.array(list(find_targets(image, surface).values()))
    assert found == pytest.approx(TARGETS_MM + person.SHEET_AT - person.AREA_AT, abs=1)
    assert not find_targets(*empty_desk(person.with_board()))
    in_inches = surface.model_copy(
        update={"homography": np.array(surface.homography) * [[2], [2], [1]]}
    )
    with pytest.raises(SurfaceError, match=r"measures (199|200|201)% of its size"):
        find_targets(image, in_inches)


def test_the_printed_sheet_has_its_true_size(tmp_path):
    invoke("pvpp-surface", "targets", "targets.png", cwd=tmp_path)
    with PIL.Image.open(tmp_path / "targets.png") as page:
        size_mm = 25.4 * np.divide(page.size, page.info["dpi"])
        page.convert("RGB").reduce(3).save(tmp_path / "scan.png")
    assert size_mm == pytest.approx((297, 210), abs=0.1)
    corners = ("0,0", "1188,0", "1188,840", "0,840")
    invoke("pvpp-surface", "corners", "scan.png", *corners, "--area", "297x210", cwd=tmp_path)
    scan = Image(np.asarray(PIL.Image.open(tmp_path / "scan.png")), "rgb")
    found = find_targets(scan, Surface.open(tmp_path / "surface.json"))
    assert found[2] - found[1] == pytest.approx((55, 0), abs=0.3)


@pytest.mark.parametrize(
    ("degrees", "span_mm", "wrong"),
    [(45, 700, set()), (24, 500, {"Angle"}), (80, 700, {"Angle"}), (50, 1400, {"Distance"})],
)
def test_the_advice_measures_the_cameras_angle_and_distance(demo, degrees, span_mm, wrong):
    image, surface = empty_desk(person.with_board(), elevation_degrees=degrees, span_mm=span_mm)
    result = demo.estimate(Frame(image), surface=False)
    advice = {each.topic: each for each in advise(image, result, surface if wrong else None)}
    assert advice["Angle"].text.startswith(f"It looks {degrees}° down.")
    assert any(f"{cm} cm away" in advice["Distance"].text for cm in (77, 78, 79)) == (degrees < 75)
    assert {topic for topic in ("Angle", "Distance", "Light") if not advice[topic].is_good} == wrong
    assert advice["Hand size"].is_good is None


def test_a_higher_sensitivity_finds_more_contact_and_a_surface_can_hold_it(
    demo_bundle, demo, surface_file
):
    frame, surface = Frame.rgb(scenes.holding()[0]), Surface.open(surface_file)

    def area(estimator, **options):
        return int((estimator.estimate(frame, **options).hands[0].pressure_bins > 1).sum())

    texts = (surface.with_sensitivity(each).text().encode() for each in (0.1, 0.5, 0.9))
    low, usual, high = (area(demo, surface=text) for text in texts)
    assert low < usual < high
    assert usual == area(demo)
    options = {"precision": "int8", "surface": surface.with_sensitivity(0.1)}
    with pvpp_runtime.load(demo_bundle, **options, sensitivity=0.9) as overruled:
        assert area(overruled) == area(overruled, surface=False) == high
    with pytest.raises(PvppError, match="from 0 to 1"):
        pvpp_runtime.load(demo_bundle, sensitivity=float("nan"))


def test_a_surfaces_offset_moves_the_millimetres(demo, surface_file):
    moved = Surface.open(surface_file).model_copy(update={"offset_mm": (4, -3)}).text().encode()
    results = (demo.estimate(Frame.rgb(scenes.holding()[0]), surface=s) for s in (True, moved))
    (plain,), (shifted,) = (result.hands[0].peaks for result in results)
    assert (shifted.x_mm - plain.x_mm, shifted.y_mm - plain.y_mm) == pytest.approx((4, -3))


def test_at_a_terminal_the_test_mends_a_dull_sensitivity_and_a_biased_aim(
    demo_bundle, demo, server, client, tmp_path, quick_script, monkeypatch
):
    def unsure(runner, *arguments, run=Runner.run):
        outputs = run(runner, *arguments)
        return {name: 0.15 * each if name == "logits" else each for name, each in outputs.items()}

    monkeypatch.setattr(Runner, "run", unsure)
    strokes = person.following(quick_script, aim_mm=(5, -4))
    scene = person.scene_at(person.with_targets(), strokes, quick_script[-1].end + 0.3)
    write_video(tmp_path / "taps.mp4", scenes.pictures(scene, 15), fps=15)
    area_of(scene).with_sensitivity(0).save(tmp_path / "surface.json")
    options = (
        "--touch",
        "--camera",
        "taps.mp4",
        "--surface",
        "surface.json",
        "--precision",
        "int8",
    )

    done = invoke(
        "pvpp-bench", demo_bundle, *options, "--tune", "--json", "a.json", status=1, cwd=tmp_path
    )
    assert "> Tap target 8" in done.stderr
    first, tuned = (
        json.loads((tmp_path / "a.json").read_text()),
        Surface.open(tmp_path / "surface.json"),
    )
    assert first["touch"]["missed"] > 0.3
    assert first["tuning"]["after"]["taps"] == first["touch"]["taps"] / 2
    assert tuned.offset_mm == pytest.approx((-5, 4), abs=2)
    assert not (tmp_path / "surface.previous.json").exists()
    server.start(demo)
    second = take_tap_test(client, open_source(tmp_path / "taps.mp4"), tuned).touch
    assert second.missed < first["touch"]["missed"] / 2
    assert second.error_mm < 3
    assert second.delay_ms > 0


def test_at_a_terminal_a_test_that_cannot_be_taken_says_why(demo_bundle, taps, surface_file):
    assert "--surface" in invoke("pvpp-bench", demo_bundle, "--touch", status=2).stderr
    options = ("--touch", "--camera", taps, "--surface", surface_file, "--precision", "int8")
    assert "frames ended after 1 s" in invoke("pvpp-bench", demo_bundle, *options, status=1).stderr


def test_with_a_live_camera_and_no_sheet_a_finger_that_never_lifts_misses_every_tap(
    demo, camera, surface_file, monkeypatch
):
    for name, value in {
        "ROUNDS": 2,
        "TAP_SECONDS": 0.1,
        "HOVER_SECONDS": 0.1,
        "READY_SECONDS": 0.4,
    }.items():
        monkeypatch.setattr(script, name, value)
    report = take_tap_test(demo, open_source(camera.url), Surface.open(surface_file))
    assert (report.touch.missed, report.touch.error_mm, report.passed) == (1, None, False)
    assert "sheet of targets wasn't in view" in list(report.remarks())[-1]
