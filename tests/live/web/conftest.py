import pytest

from tests.support.commands import program


@pytest.fixture(scope="module")
def browser(jpegs, tmp_path_factory):
    """Chromium, whose own camera shows the taps."""
    playwright = pytest.importorskip("playwright.sync_api")
    camera = tmp_path_factory.mktemp("camera") / "camera.mjpeg"
    camera.write_bytes(b"".join(path.read_bytes() for path in jpegs))
    flags = ["device-for-media-stream", "ui-for-media-stream"]
    flags = [
        *(f"--use-fake-{flag}" for flag in flags),
        f"--use-file-for-fake-video-capture={camera}",
    ]
    playwright.expect.set_options(timeout=30_000)
    with playwright.sync_playwright() as driver:
        chromium = driver.chromium.launch(executable_path=program("chromium"), args=flags)
        yield chromium
        chromium.close()


@pytest.fixture
def page(browser, tmp_path):
    """A page that may raise no error, and ask nothing of any other machine."""
    faults = []
    with browser.new_context(
        viewport={"width": 1360, "height": 760}, ignore_https_errors=True
    ) as context:
        page = context.new_page()
        page.on("pageerror", faults.append)
        page.on(
            "request",
            lambda r: (
                r.url.startswith("http") and "//127.0.0.1:" not in r.url and faults.append(r.url)
            ),
        )
        yield page
        page.screenshot(path=tmp_path / "page.png", full_page=True)
    assert not faults
