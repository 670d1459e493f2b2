import cv2
import numpy as np
import pytest
from PIL import Image

from pvpp import Frame, InvalidFrameError
from pvpp_runtime.steps.decode import decode
from tests.support.media import encode, quadrants


def assert_shows(data, expected):
    pixels = decode(Frame.encoded(data)).pixels
    assert pixels.shape == expected.shape
    assert np.abs(pixels.astype(int) - expected).mean() < 6


@pytest.mark.parametrize(
    ("kind", "mode", "options"),
    [
        ("JPEG", "RGB", {"progressive": True}),
        ("JPEG", "CMYK", {}),
        ("PNG", "RGBA", {}),
        ("PNG", "P", {}),
        ("WEBP", "RGB", {}),
        ("BMP", "RGB", {}),
        ("TIFF", "RGB", {}),
    ],
)
def test_pictures_are_read_as_a_viewer_shows_them(kind, mode, options):
    assert_shows(encode(quadrants(), kind, mode, **options), quadrants())


def test_grey_and_sixteen_bit_pictures_keep_their_brightness():
    assert_shows(encode(np.full((8, 8), 90, np.uint8)), np.full((8, 8, 3), 90))
    assert_shows(encode(np.full((8, 8), 90 * 257, np.uint16)), np.full((8, 8, 3), 90))
    deep = cv2.imencode(".png", quadrants()[..., ::-1].astype(np.uint16) * 128)[1]
    assert_shows(deep, quadrants() // 2)


@pytest.mark.parametrize(("orientation", "turns"), [(3, 2), (6, 1), (8, 3)])
def test_exif_rotation_is_applied(orientation, turns):
    exif = Image.Exif()
    exif[0x0112] = orientation
    assert_shows(encode(np.rot90(quadrants(), turns), "JPEG", exif=exif), quadrants())


def test_a_webcams_jpeg_with_stray_bytes_is_read():
    data = encode(quadrants(), "JPEG")
    assert_shows(data.replace(b"\xff\xda", b"\0\0\0\xff\xda"), quadrants())


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP"])
def test_half_a_picture_is_refused(kind):
    data = encode(np.random.default_rng(0).integers(0, 255, (99, 99, 3), np.uint8), kind)
    with pytest.raises(InvalidFrameError, match="damaged"):
        decode(Frame.encoded(data[: len(data) // 2]))
