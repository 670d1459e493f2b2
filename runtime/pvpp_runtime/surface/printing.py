"""Puts a picture on a page that prints at its true size."""

import io
from typing import Literal

import PIL.Image
from PIL import ImageDraw, ImageFont

Paper = Literal["a4", "letter"]

PRINTED_PIXELS_PER_MM = 12

_PAPER_MM = {"a4": (297, 210), "letter": (279.4, 215.9)}


def printed_page(picture: PIL.Image.Image, note: str, paper: Paper, file_format: str) -> bytes:
    """Return a file of a whole page, with `picture` in its middle and `note` under that."""
    scale = PRINTED_PIXELS_PER_MM
    page = PIL.Image.new("L", [round(mm * scale) for mm in _PAPER_MM[paper]], 255)
    left, top = (page.width - picture.width) // 2, (page.height - picture.height) // 2
    page.paste(picture, (left, top))
    font = ImageFont.load_default(3.5 * scale)
    ImageDraw.Draw(page).text((left, top + picture.height + 6 * scale), note, 0, font)
    file, plain = io.BytesIO(), page.convert("1", dither=PIL.Image.Dither.NONE)
    undated = {"creationDate": None, "modDate": None}  # So that a second run knows it for its own.
    plain.save(file, file_format, dpi=(25.4 * scale,) * 2, **undated)
    return file.getvalue()
