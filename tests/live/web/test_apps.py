import pytest
from yarl import URL

from tests.support import scenes
from tests.support.commands import run, serving
from tests.support.media import write_video
from tests.support.shared import REPOSITORY

expect = pytest.importorskip("playwright.sync_api").expect

APPS = ("--apps", REPOSITORY / "examples/web")
IS_COLOURED = """([x, y, colour]) => {
  const canvas = document.querySelector("canvas");
  const near = [x * canvas.width - 8, y * canvas.height - 8, 16, 16];
  const pixels = new DataView(canvas.getContext("2d").getImageData(...near).data.buffer);
  return [...Array(256).keys()].some((place) => pixels.getUint32(4 * place) >>> 8 === colour);
}"""


@pytest.fixture(scope="module")
def scene():
    """A right index finger presses on the right half, and a left middle finger on the left."""
    right, left = scenes.press(-1, 2, (400, -250)), scenes.press(-1, 2, (200, -180), fingers=(2,))
    return scenes.scripted(0.2, [right], [left])


@pytest.fixture(scope="module")
def places(scene):
    """The left touch's and the right one's, as shares of the surface."""
    return [(scenes.pad_mm(scene, *which) / (600, 450)).tolist() for which in ((1, 2), (0, 1))]


@pytest.fixture(scope="module")
def options(scene, demo_bundle, surface_file, tmp_path_factory):
    video = write_video(tmp_path_factory.mktemp("both") / "both.mp4", scenes.pictures(scene))
    return demo_bundle, "--source", video, "--surface", surface_file, *APPS


def test_each_finger_paints_its_colour_where_it_presses_again_after_a_lost_connection(
    page, options, places
):
    def await_paint():
        for place, colour in zip(places, (0x0E9F6E, 0x1C64F2), strict=True):
            page.wait_for_function(IS_COLOURED, arg=[*place, colour])

    with serving(*options, "--web", 0) as first:
        page.goto(first.url + "apps/")
        page.get_by_role("link", name="draw.html").click()
        await_paint()
        expect(page.locator("#status")).to_contain_text("simulation")
    expect(page.locator("#status")).to_contain_text("Reconnecting")
    page.get_by_role("button", name="Clear").click()
    assert not page.evaluate(IS_COLOURED, [*places[1], 0x1C64F2])
    with serving(*options, "--web", URL(first.url).port):
        await_paint()


def test_each_hand_holds_a_paddle_in_a_narrow_window_and_a_missed_ball_scores(
    page, options, places
):
    with serving(*options, "--web", 0) as server:
        page.set_viewport_size({"width": 340, "height": 600})
        page.add_init_script("Math.random = () => 0")  # The ball passes over the right paddle.
        page.goto(server.url + "apps/pong.html")
        for x, (_, y) in zip((60, 1540), places, strict=True):
            for reach in (-110, 110):
                page.wait_for_function(IS_COLOURED, arg=[x / 1600, y + reach / 1200, 0xFCA636])
        expect(page.locator("output")).to_have_text("1 : 0")
        assert page.evaluate("document.documentElement.scrollWidth") <= 340


def test_the_keyboard_prints_on_one_page_with_keys_of_22_mm(page):
    page.set_content(run("python", REPOSITORY / "examples/paper_keyboard.py", "page").stdout)
    q, w = (page.get_by_text(letter, exact=True).bounding_box() for letter in "QW")
    middles = [box["x"] + box["width"] / 2 for box in (q, w)]
    assert (middles[1] - middles[0]) / 96 * 25.4 == pytest.approx(22, abs=0.3)
    assert b"/Count 1" in page.pdf(prefer_css_page_size=True)
