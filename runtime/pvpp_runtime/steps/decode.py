"""Turns a frame into pixels, upright, as a picture viewer would show them."""

import io
import itertools
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from typing import Any

import cv2
import numpy as np
import PIL.Image
import simplejpeg
from numpy.typing import NDArray
from PIL import ExifTags, ImageOps
from PIL.TiffImagePlugin import TILELENGTH, TILEWIDTH, TiffImageFile

from pvpp import Frame, InvalidFrameError
from pvpp.frame import MAX_FRAME_PIXELS, DeviceImage, Image, check_size, require_frame
from pvpp_runtime.steps.colour import transform_to_srgb

PICTURE_FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "BMP", "TIFF")

# Decoding takes several times a picture's size, so threads take turns with those beyond 4K.
_HUGE_PIXELS = 2**24
_ONE_HUGE_PICTURE = threading.Lock()

_MAX_SCANS = 64
_SCAN_HEADER = re.compile(rb"\xff\xda\x00(?:\x08\x01|\x0a\x02|\x0c\x03|\x0e\x04)")


def decode(frame: Frame) -> Image:
    """Return the frame's pixels. Raises `InvalidFrameError`, for a huge picture before decoding."""
    content = require_frame(frame).content
    if isinstance(content, Image):
        return Image(np.ascontiguousarray(content.pixels), content.order)
    if isinstance(content, DeviceImage):
        return _download(content)
    with decoding_errors():
        return Image(_decompress(content), "rgb")


@contextmanager
def decoding_errors() -> Iterator[None]:
    """Turn whatever goes wrong in reading a picture into an `InvalidFrameError`."""
    try:
        yield
    except InvalidFrameError:
        raise
    except PIL.Image.DecompressionBombError as error:
        raise InvalidFrameError(
            f"The frame is too large: the limit is {MAX_FRAME_PIXELS:,} pixels. Scale it down."
        ) from error
    except PIL.UnidentifiedImageError as error:
        raise InvalidFrameError(
            "This is not a JPEG, PNG, WebP, AVIF, BMP or TIFF picture, or it is damaged. Is it "
            "a phone's HEIC? Save it as a JPEG."
        ) from error
    except Exception as error:  # Each format's reader has its own ways to fail.
        raise InvalidFrameError(f"The picture is damaged or cut short ({error}).") from error


def _decompress(data: bytes) -> NDArray[np.uint8]:
    with PIL.Image.open(io.BytesIO(data), formats=PICTURE_FORMATS) as picture:
        check_effort(picture)
        # Each scan of a progressive JPEG is a pass over the whole picture, and takes a few bytes.
        scans = _SCAN_HEADER.finditer(data) if picture.info.get("progressive") else iter(())
        if any(itertools.islice(scans, _MAX_SCANS, None)):
            raise InvalidFrameError(f"The JPEG has over {_MAX_SCANS} progressive scans.")
        with _ONE_HUGE_PICTURE if picture.width * picture.height > _HUGE_PIXELS else nullcontext():
            # A phone's JPEG with a depth or gain map inside is an MPO.
            plain_jpeg = picture.format in ("JPEG", "MPO") and picture.mode == "RGB"
            upright = plain_jpeg and picture.getexif().get(ExifTags.Base.Orientation, 1) == 1
            if upright and not transform_to_srgb(picture):
                # What cameras send takes half the time this way. It refuses the slightest flaw.
                with suppress(ValueError):
                    return np.asarray(simplejpeg.decode_jpeg(data))
            return pixels_of(picture)


def pixels_of(picture: PIL.Image.Image) -> NDArray[np.uint8]:
    """Return `picture` upright, in sRGB. It may be turned in place."""
    if picture.mode in ("I", "F"):
        raise InvalidFrameError("The picture has 32-bit values. Save it with 8 or 16 bits.")
    transform = transform_to_srgb(picture)
    ImageOps.exif_transpose(picture, in_place=True)
    if picture.mode.startswith("I;16"):  # Pillow would clip it rather than scale it.
        return np.dstack([(np.asarray(picture) >> 8).astype(np.uint8)] * 3)
    if transform:
        return np.asarray(transform.apply(picture.convert(transform.input_mode)))
    return np.asarray(picture if picture.mode == "RGB" else picture.convert("RGB"))


def check_effort(picture: PIL.Image.Image) -> None:
    """Refuse a file that is small, but takes gigabytes to decode."""
    check_size(*picture.size)
    if isinstance(picture, TiffImageFile) and TILEWIDTH in picture.tag_v2:
        check_size(picture.tag_v2[TILEWIDTH], picture.tag_v2[TILELENGTH])


def _download(image: DeviceImage) -> Image:
    try:
        from pvpp_runtime.backends.cuda import download_image
    except ImportError as error:
        raise InvalidFrameError(
            "A frame on the GPU needs cuda-bindings: install pvpp's cu12 or cu13 extra."
        ) from error
    return download_image(image)


def as_rgb(part: NDArray[Any], image: Image) -> NDArray[np.uint8]:
    """Put a part of `image` in RGB order, which costs less than doing so to the whole frame."""
    return np.asarray(part if image.order == "rgb" else cv2.cvtColor(part, cv2.COLOR_BGR2RGB))
