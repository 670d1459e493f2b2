import base64
import http.server
import threading

import cv2
import numpy as np
import pytest
from yarl import URL

import pvpp
from pvpp_runtime.server import Security, Server, viewer
from pvpp_runtime.sources import open_source
from pvpp_runtime.surface import Surface
from pvpp_runtime.surface.board import board_picture
from tests.support import scenes
from tests.support.commands import serving
from tests.support.live import TOKEN, eventually, read_until
from tests.support.media import encode

expect = pytest.importorskip("playwright.sync_api").expect

STREAM = """async ([url, token, pictures]) => {
  const { bins, BIN_KPA, connect } = await import(url + "pvpp.js");
  const frames = pictures.map((text) => ({ encoded: Uint8Array.fromBase64(text) }));
  const results = [];
  for await (const { touches, hands } of connect(url, { token }).stream(frames)) {
    const sums = hands.map((h) => bins(h.pressureMap).reduce((sum, bin) => sum + BIN_KPA[bin], 0));
    results.push([touches.map((t) => [t.id, t.finger, t.phase, t.x, t.y, t.xMm, t.forceN]), sums]);
  }
  return results;
}"""
DROP = """([text, name]) => {
  const dataTransfer = new DataTransfer();
  dataTransfer.items.add(new File([Uint8Array.fromBase64(text)], name));
  document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
}"""


def text(data):
    return base64.b64encode(data).decode()


def log_in(page, url, token=TOKEN):
    page.goto(url)
    page.get_by_label("Token", exact=True).fill(token)
    page.get_by_role("button", name="Connect").click()


def index_finger(page):
    return page.locator("#right .finger", has_text="index").locator("output")


def test_a_page_gets_pythons_touches_and_maps(page, guarded, jpegs, python_results):
    page.goto(guarded.url)
    found = page.evaluate(STREAM, [guarded.url, TOKEN, [text(path.read_bytes()) for path in jpegs]])
    assert found == [
        [
            [[t.id, t.finger, t.phase, t.x, t.y, t.x_mm, t.force_n] for t in result.touches],
            [hand.pressure_kpa.sum() for hand in result.hands],
        ]
        for result in python_results
    ]


def test_a_stream_whose_source_stalls_mid_press_can_be_stopped(page, guarded, jpegs):
    stalling = """async ([url, token, pictures]) => {
      const [{ connect }, stop, phases] = [await import("/pvpp.js"), new AbortController(), []];
      async function* frames() {
        for (const text of pictures) yield { encoded: Uint8Array.fromBase64(text) };
        await new Promise(() => setTimeout(() => stop.abort(), 50));
      }
      for await (const { touches } of connect(url, { token }).stream(frames(), stop)) {
        phases.push(...touches.map(({ phase }) => phase));
      }
      return phases;
    }"""
    page.goto(guarded.url)
    pictures = [text(path.read_bytes()) for path in jpegs[-3:]]
    assert page.evaluate(stalling, [guarded.url, TOKEN, pictures]) == ["down", "move", "up"]


def test_the_live_view_outlasts_its_server_and_fits_a_narrow_window(
    page, demo_bundle, held, surface_file
):
    options = (demo_bundle, "--source", held, "--precision", "int8")
    with serving(*options, "--web", 0) as first:
        page.goto(first.url)
        expect(index_finger(page)).to_contain_text("kPa")
        expect(page.locator("#running")).to_contain_text("int8")
        expect(page.locator("#notice")).to_contain_text("no measurement of pressure")
        expect(page.locator("#touches")).to_have_text("1")
        first.kill()
        expect(page.locator("#status")).to_have_text("Reconnecting")
        expect(page.locator("#touches")).to_have_text("0")
    with serving(*options, "--web", URL(first.url).port, "--surface", surface_file):
        expect(index_finger(page)).to_contain_text(" N")
        expect(page.locator("#running")).to_contain_text("600 × 450 mm")
        page.set_viewport_size({"width": 340, "height": 700})
        assert page.evaluate("document.documentElement.scrollWidth") <= 340
        expect(page.locator("#stage")).to_be_in_viewport(ratio=1)


def test_the_3d_hand_shows_the_press_on_a_fingertip(page, demo, held, server):
    coloured_rows = """() => {
      const canvas = document.querySelector("#right figure canvas");
      const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
      const isColoured = (pixel) => data[4 * pixel] > data[4 * pixel + 1] + 25;
      const pixels = [...Array(data.length / 4).keys()].filter(isColoured);
      return pixels.length > 20 && pixels.at(-1) / canvas.width / canvas.height;
    }"""
    url = server.serve_web("127.0.0.1:0")
    server.start(demo, open_source(held))
    page.goto(url)
    page.get_by_role("button", name="3D hands").click()
    eventually(lambda: page.evaluate(coloured_rows))
    assert page.evaluate(coloured_rows) < 0.3


def test_with_tls_and_a_token_the_browsers_own_camera_gives_touches(page, demo, secrets):
    with Server(
        "127.0.0.1:0", Security(secrets / "cert.pem", secrets / "key.pem", TOKEN)
    ) as server:
        url = server.serve_web("127.0.0.1:0")
        server.start(demo)
        log_in(page, url, "a wrong one, é")
        expect(page.get_by_role("alert")).to_contain_text("isn't this server's token")
        log_in(page, url)
        page.get_by_role("button", name="My camera").click()
        expect(page.locator("#touches")).to_have_text("1")
        expect(page.locator("#latency-of")).to_have_text("round trip")
    assert url.startswith("https://")


def test_a_dropped_picture_of_any_shape_shows_its_press_and_rubbish_its_reason(page, guarded):
    log_in(page, guarded.url)
    expect(page.get_by_role("alert")).to_contain_text("drop a picture")
    page.evaluate(DROP, [text(b"<html>"), "page.jpg"])
    expect(page.get_by_role("alert")).to_contain_text("not a JPEG")
    page.evaluate(DROP, [text(encode(scenes.holding()[0][:, 200:800])), "press.png"])
    expect(index_finger(page)).to_contain_text("kPa")
    expect(page.locator("#cover")).to_be_hidden()


def test_four_clicks_calibrate_the_running_server_and_replace_its_file(
    page, demo_bundle, held, tmp_path
):
    camera, path = scenes.scripted(1).camera, tmp_path / "surface.json"
    scenes.surface_of(camera).save(path)
    true = scenes.surface_of(camera, left=200, top=150, width=200, height=150).plane(*scenes.SIZE)
    corners = true.to_pixels(np.array([(0, 0), (200, 0), (200, 150), (0, 150.0)]))
    with (
        serving(demo_bundle, "--source", held, "--surface", path, "--web", 0) as server,
        pvpp.connect(server.address) as client,
    ):
        results = client.subscribe()
        read_until(results, "down")
        page.goto(server.url)
        expect(index_finger(page)).to_contain_text(" N")
        page.get_by_role("button", name="Calibrate").click()
        page.get_by_label("By its corners").check()
        box = page.locator("#stage").bounding_box()
        sides = np.array([box["width"], box["height"]])
        for x, y in sides / 2 + (corners - np.divide(scenes.SIZE, 2)) * min(sides / scenes.SIZE):
            page.mouse.click(box["x"] + x, box["y"] + y)
        page.get_by_label("Width").fill("200")
        page.get_by_label("Depth").fill("150")
        page.get_by_role("button", name="Measure").click()
        page.get_by_role("button", name="Use it").click()
        expect(page.locator("#outcome")).to_contain_text("saved")
        expect(page.locator("#running")).to_contain_text("200 × 150 mm")
        (touch,) = next(r for r in results if r.surface_width_mm == 200 and r.touches).touches
    assert (touch.x_mm, touch.y_mm) == pytest.approx(
        scenes.pad_mm(scenes.holding_scene()) - (200, 150), abs=4
    )
    assert Surface.open(path).width_mm == 200
    assert Surface.open(tmp_path / "surface.previous.json").width_mm == 600


def test_a_picture_of_the_board_gives_a_surface_file(page, guarded, tmp_path):
    board = cv2.copyMakeBorder(
        board_picture(60), 150, 150, 340, 340, cv2.BORDER_CONSTANT, value=255
    )
    log_in(page, guarded.url)
    expect(page.locator("#status")).to_have_text("Ready")
    page.get_by_role("button", name="Calibrate").click()
    assert page.request.get(guarded.url + "board-a4.pdf").body().startswith(b"%PDF")
    for picture, outcome in (
        (scenes.holding()[0], "too little of the board"),
        (np.dstack([board] * 3), "fits to 0."),
    ):
        page.locator("#file").set_input_files(
            {"name": "a.png", "mimeType": "image/png", "buffer": encode(picture)}
        )
        expect(page.locator("#status")).to_have_text("Still")
        page.get_by_role("button", name="Measure").click()
        expect(page.locator("#outcome")).to_contain_text(outcome)
    with page.expect_download() as download:
        page.get_by_role("link", name="Download surface.json").click()
    plane = Surface.open(download.value.path()).plane(1280, 720)
    assert plane.to_mm(np.array([(640.0, 360), (700, 360)])).ravel() == pytest.approx(
        [200, 150, 225, 150], abs=0.5
    )


def test_no_picture_is_encoded_while_nobody_watches(page, demo, held, server, client, monkeypatch):
    encoded, real = [], viewer._picture_field
    monkeypatch.setattr(viewer, "_picture_field", lambda frame: encoded.append(1) or real(frame))
    url = server.serve_web("127.0.0.1:0")
    server.start(demo, open_source(held))
    results = client.subscribe()

    def is_idle():
        before = len(encoded)
        return [next(results) for _ in range(10)] and len(encoded) == before

    assert is_idle()
    page.goto(url)
    expect(page.locator("#status")).to_have_text("Live")
    assert not is_idle()
    page.evaluate(
        "Object.defineProperty(document, 'hidden', {value: true});"
        "document.dispatchEvent(new Event('visibilitychange'))"
    )
    eventually(is_idle)


def test_a_page_from_another_origin_is_refused_until_it_is_allowed(page, demo, jpegs, caplog):
    with http.server.ThreadingHTTPServer(
        ("127.0.0.1", 0), http.server.BaseHTTPRequestHandler
    ) as site:
        threading.Thread(target=site.serve_forever, args=(0.05,), daemon=True).start()
        origin = f"http://127.0.0.1:{site.server_port}"
        page.goto(origin)
        site.shutdown()
    opens = """(url) => new Promise((say) => Object.assign(
      new WebSocket(url.replace("http", "ws") + "pvpp.v1.PressureService/GetInfo"),
      { onopen: () => say(true), onerror: () => say(false) }))"""
    with Server("127.0.0.1:0") as server:
        assert not page.evaluate(opens, server.serve_web("127.0.0.1:0"))
    assert f"--allow-origin {origin}" in caplog.text
    with Server("127.0.0.1:0") as server:
        url = server.serve_web("127.0.0.1:0", [origin])
        server.start(demo)
        assert page.evaluate(opens, url)
        assert len(page.evaluate(STREAM, [url, None, [text(jpegs[0].read_bytes())]])) == 1
