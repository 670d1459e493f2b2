"""Makes pictures and videos for tests."""

import io
import struct
import zlib

import av
import numpy as np
from PIL import Image

from pvpp_runtime.steps.decode import as_rgb, decode


def write_video(path, frames, *, rotation=0, mirrored=False, fps=30):
    with av.open(f"file:{path}", "w") as container:
        stream = container.add_stream("libx264", fps, {"crf": "14", "preset": "ultrafast"})
        stream.codec_context.height, stream.codec_context.width = frames[0].shape[:2]
        if rotation or mirrored:
            stream.set_display_rotation(rotation, hflip=mirrored)
        for pixels in frames:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, format="rgb24")))
        container.mux(stream.encode(None))
    return path


def assert_shows(frame, expected, tolerance=6):
    image = decode(frame)
    assert image.pixels.shape == expected.shape
    assert np.abs(as_rgb(image.pixels, image).astype(int) - expected).mean() < tolerance


def encode(pixels, kind="PNG", mode=None, **options):
    buffer = io.BytesIO()
    picture = Image.fromarray(pixels)
    (picture.convert(mode) if mode else picture).save(buffer, kind, **options)
    return buffer.getvalue()


def png_declaring(width, height):
    """A file of a few bytes whose header promises width × height pixels."""

    def chunk(kind, body):
        checksum = zlib.crc32(kind + body)
        return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", checksum)

    header = chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0))
    pixels = chunk(b"IDAT", zlib.compress(bytes(64)))
    return b"\x89PNG\r\n\x1a\n" + header + pixels + chunk(b"IEND", b"")


def quadrants(height=64, width=96):
    """Red, green, blue and white corners: a picture in which any turn or swap shows."""
    corners = np.uint8([[[255, 0, 0], [0, 255, 0]], [[0, 0, 255], [255, 255, 255]]])
    return corners.repeat(height // 2, axis=0).repeat(width // 2, axis=1)
