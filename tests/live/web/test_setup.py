import re

import numpy as np
import pytest

import pvpp
import pvpp_runtime
from pvpp_runtime.server.setup import SurfaceFile
from pvpp_runtime.sources import open_source
from pvpp_runtime.surface import Surface
from tests.support import person, scenes
from tests.support.commands import serving
from tests.support.live import NetworkCamera, eventually, read_until
from tests.support.media import encode

expect = pytest.importorskip("playwright.sync_api").expect

FPS = 15
COLOURED = """([red, green, blue]) => {
  const canvas = document.querySelector("#stage");
  const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
  const isIt = (i) => data[i] == red && data[i + 1] == green && data[i + 2] == blue;
  return data.filter((_, i) => i % 4 == 0 && isIt(i)).length;
}"""
OUTLINE = [0x38, 0xBD, 0xF8]


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def figure(page, table, name, column=1):
    cell = page.locator(f"#{table} tr", has_text=name).locator("td").nth(column)
    return float(re.match(r"[\d.]+", cell.inner_text())[0])


def choose_picture(page, pixels):
    file = {"name": "a.png", "mimeType": "image/png", "buffer": encode(pixels)}
    page.locator("#file").set_input_files(file)


def test_a_person_goes_from_a_bare_desk_to_measured_and_tuned_touches(
    page, demo_bundle, server, client, quick_script, tmp_path
):
    strokes = person.following(quick_script, aim_mm=(4, 3), skipped={2, 11}, strays={1})
    scene = person.scene_at(person.with_targets(), strokes, quick_script[-1].end + 0.3)
    acting, board = person.jpegs_of(scene, FPS), person.scene_at(person.with_board(), seconds=0.1)
    with (
        NetworkCamera(scenes.pictures(board), FPS) as camera,
        pvpp_runtime.load(demo_bundle, precision="int8") as estimator,
    ):
        url = server.serve_web("127.0.0.1:0")
        server.start(estimator, open_source(camera.url), SurfaceFile(tmp_path / "desk.json"))
        page.goto(url)
        press(page, "Set up")
        expect(page.locator("#advice")).to_contain_text("It looks 45° down.")
        press(page, "Next")
        press(page, "Measure")
        press(page, "Use it")
        expect(page.locator("#outcome")).to_contain_text("saved in desk.json")
        expect(page.locator("#running")).to_contain_text("400 × 300 mm")
        assert page.evaluate(COLOURED, OUTLINE) > 1000

        camera.jpegs = acting[:1]
        press(page, "Next")
        page.wait_for_timeout(700)
        results = client.subscribe()
        next(results)
        press(page, "Start the test")
        eventually(page.locator("#prompt").text_content)
        playback = camera.jpegs = person.Playback(acting, FPS)
        expect(page.locator("#prompt")).to_have_text("Tap target 3")
        expect(page.locator("#remarks")).to_contain_text("pvpp-train adapt", timeout=60_000)
        counted = [step for step in quick_script if step.kind != "ready"]
        downs = playback.downs(results, quick_script[-1].end)
        taps = [stroke for stroke in strokes[1:17] if stroke.force_n]
        found = sum(any(tap.start - 0.1 < at < tap.end + 0.2 for at in downs) for tap in taps)
        false = sum(step.start <= at < step.end for at in downs for step in counted) - found
        assert found >= 12
        assert false >= 1
        minutes = sum(step.end - step.start for step in counted) / 60
        assert figure(page, "figures", "Missed") == pytest.approx(100 - 100 * found / 16, abs=2)
        assert figure(page, "figures", "False") == pytest.approx(false / minutes, abs=0.1)
        assert figure(page, "figures", "Error") == pytest.approx(
            person.true_error_mm(scene, strokes), abs=1
        )
        assert figure(page, "figures", "Delay") > 0

        press(page, "Next")
        assert figure(page, "tuning", "Error", 2) < figure(page, "tuning", "Error", 1) - 2
        press(page, "Keep this tuning")
        expect(page.locator("#tuning-outcome")).to_contain_text("saved in desk.json")
        server.close()
    assert Surface.open(tmp_path / "desk.json").offset_mm == pytest.approx((-4, -3), abs=2)


def test_corners_go_in_by_keyboard_and_the_same_command_starts_with_them_again(
    page, demo_bundle, held, tmp_path
):
    command = (demo_bundle, "--source", held, "--precision", "int8", "--web", 0)
    with serving(*command, cwd=tmp_path) as server:
        page.goto(server.url)
        expect(page.locator("#running")).to_contain_text("no surface")
        page.get_by_role("button", name="Calibrate").press("Enter")
        page.get_by_label("By its corners").press("Space")
        for corner, place in enumerate([(400, 200), (402, 200), (402, 202), (400, 202)], 1):
            for axis, value in zip("xy", place, strict=True):
                page.get_by_label(f"Corner {corner} {axis}").fill(str(value))
        page.keyboard.press("Enter")
        expect(page.locator("#outcome")).to_contain_text("too close together")
        page.get_by_role("button", name="Start from a rectangle").press("Enter")
        for width in ("300", "350"):
            page.get_by_label("Width").fill(width)
            expect(page.locator("#keep")).to_be_hidden()
            page.keyboard.press("Enter")
            for _ in range(2):
                press(page, "Use it")
                expect(page.locator("#running")).to_contain_text(f"{width} × 300 mm")
        (backup,) = tmp_path.glob("*.previous.json")
        assert Surface.open(backup).width_mm == 300
        choose_picture(page, scenes.holding()[0])
        expect(page.locator("#clicked")).to_have_text("0 of 4.")
        expect(page.locator("#running")).to_contain_text("no surface")
    for more, width_mm in (((), 350), (("--mirror",), None)):
        with (
            serving(*command, *more, cwd=tmp_path) as server,
            pvpp.connect(server.address) as client,
        ):
            assert read_until(client.subscribe(), "down")[-1].surface_width_mm == width_mm


def test_a_picture_shows_its_own_state_and_nothing_of_the_one_before(page, demo, server):
    url, pressing = server.serve_web("127.0.0.1:0"), scenes.holding()[0][:, 250:750]
    server.start(demo)
    page.goto(url)
    choose_picture(page, np.hstack([pressing, pressing]))
    expect(page.locator("#touches")).to_have_text("2")
    expect(page.locator("#right-2 .down")).to_have_count(1)
    choose_picture(page, np.zeros((200, 300, 4), np.uint8))
    expect(page.locator("#alerts")).to_contain_text("No hand was found")
    expect(page.locator("#alerts")).to_contain_text(pvpp.REMEDIES["dark"])
    canvas = page.evaluate(
        "(({width, height}) => width * height)(document.querySelector('#stage'))"
    )
    assert page.evaluate(COLOURED, [0, 0, 0]) == canvas
    choose_picture(page, pressing)
    expect(page.locator(".finger.down")).to_have_count(1)
    page.locator("#file").set_input_files(
        {"name": "a.png", "mimeType": "image/png", "buffer": b"no"}
    )
    expect(page.locator("#status")).to_have_text("Stopped")
    expect(page.locator(".finger.down")).to_have_count(0)
    expect(page.locator("#touches")).to_have_text("0")


def test_without_a_camera_the_page_notices_that_the_server_stops(page, demo, server):
    url = server.serve_web("127.0.0.1:0")
    server.start(demo)
    page.goto(url)
    expect(page.locator("#status")).to_have_text("Ready")
    server.close()
    expect(page.locator("#status")).to_have_text("Reconnecting")


def test_on_a_phone_nothing_covers_the_picture_and_the_3d_hands_let_the_page_scroll(
    page, demo, held, server
):
    url = server.serve_web("127.0.0.1:0")
    server.start(demo, open_source(held))
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto(url)
    eventually(lambda: page.locator(".finger.down").count())
    stage, legend = (page.locator(name).bounding_box() for name in ("#stage", "#scale"))
    assert legend["y"] >= stage["y"] + stage["height"] - 1
    press(page, "3D hands")
    expect(page.locator("#right figure canvas")).to_have_css("touch-action", re.compile("pan-y"))
    press(page, "Set up")
    expect(page.locator("#advice")).to_contain_text("faces your fingertips")
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
