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
  const { data } = canvas.getContext("2d").getImageData(x * canvas.width, y * canvas.height, 1, 1);
  return "#" + [...data.slice(0, 3)].map((value) => value.toString(16).padStart(2, 0)).join("") === colour;
}"""
LEFT, RIGHT = (200, 180), (400, 250)


@pytest.fixture(scope="module")
def options(demo_bundle, surface_file, tmp_path_factory):
    """For a server on which a left middle finger presses at LEFT, and a right index at RIGHT."""
    left, right = (
        [scenes.press(-1, 2, (x, -y), (finger,))] for (x, y), finger in ((LEFT, 2), (RIGHT, 1))
    )
    pictures = scenes.pictures(scenes.scripted(0.2, right, left))
    video = write_video(tmp_path_factory.mktemp("both") / "both.mp4", pictures)
    return demo_bundle, "--source", video, "--surface", surface_file, *APPS


def test_each_finger_paints_its_colour_where_it_presses_again_after_a_lost_connection(
    page, options
):
    def await_paint():
        for (x, y), colour in ((LEFT, "#0e9f6e"), (RIGHT, "#1c64f2")):
            page.wait_for_function(IS_COLOURED, arg=[x / 600, y / 450, colour])

    with serving(*options, "--web", 0) as first:
        page.goto(first.url + "apps/")
        page.get_by_role("link", name="draw.html").click()
        await_paint()
        expect(page.locator("#status")).to_contain_text("simulation")
    expect(page.locator("#status")).to_contain_text("Reconnecting")
    page.get_by_role("button", name="Clear").click()
    assert page.evaluate(IS_COLOURED, [RIGHT[0] / 600, RIGHT[1] / 450, "#ffffff"])
    with serving(*options, "--web", URL(first.url).port):
        await_paint()


def test_each_hand_holds_a_paddle_in_a_narrow_window_and_a_missed_ball_scores(page, options):
    with serving(*options, "--web", 0) as server:
        page.set_viewport_size({"width": 340, "height": 600})
        page.add_init_script("Math.random = () => 0")  # The ball passes over the right paddle.
        page.goto(server.url + "apps/pong.html")
        for x, (_, y) in ((60, LEFT), (1540, RIGHT)):
            for reach in (-110, 110):
                page.wait_for_function(
                    IS_COLOURED, arg=[x / 1600, y / 450 + reach / 1200, "#fca636"]
                )
        expect(page.locator("output")).to_have_text("1 : 0")
        assert page.evaluate("document.documentElement.scrollWidth") <= 340


def test_the_keyboard_prints_on_one_page_with_keys_of_22_mm(page):
    page.set_content(run("python", REPOSITORY / "examples/paper_keyboard.py", "page").stdout)
    q, w = (page.get_by_text(letter, exact=True).bounding_box() for letter in "QW")
    middles = [box["x"] + box["width"] / 2 for box in (q, w)]
    assert (middles[1] - middles[0]) / 96 * 25.4 == pytest.approx(22, abs=0.3)
    assert b"/Count 1" in page.pdf(prefer_css_page_size=True)
