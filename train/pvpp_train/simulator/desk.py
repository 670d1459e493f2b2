"""What lies under and behind the hands, and how a camera sees it."""

import string
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from pvpp_runtime.parts.glb import Array
from pvpp_train.simulator.assets import Assets
from pvpp_train.simulator.camera import Camera
from pvpp_train.simulator.lighting import to_linear
from pvpp_train.simulator.surfaces import PAINTERS, SIDE_MM, Painting

# A painting's middle lies under the hands, and its rows run towards the person.
_FROM_PAINTING = np.array([[1, 0, -SIDE_MM / 8], [0, -1, SIDE_MM / 4], [0, 0, 1]])
_UNDER_THE_HANDS = np.s_[350:550, 280:520]


@dataclass(frozen=True, eq=False)
class Desk:
    painting: Painting
    room: Painting | None = None
    """What shows past the edge where the person sits. Without it, the desk has no end."""
    edge_mm: float = 0
    gloss: float = 0
    """From 0 for paper to 1 for varnish. Only the path tracer shows it."""

    @property
    def reflectance(self) -> Array:
        """The mean linear colour under the hands."""
        return np.asarray(to_linear(self.painting[_UNDER_THE_HANDS][::8, ::8]).mean(axis=(0, 1)))


@dataclass(frozen=True, eq=False)
class Backdrop:
    """A desk's colours in one camera's pixels, before any light falls on it."""

    pixels: NDArray[np.uint8]
    is_room: NDArray[np.bool_] | None


def seen_on_surface(painting: Painting, camera: Camera) -> NDArray[np.uint8]:
    to_pixels, size = camera.surface_to_pixels @ _FROM_PAINTING, (camera.width, camera.height)
    return np.asarray(cv2.warpPerspective(painting, to_pixels, size, borderMode=cv2.BORDER_REFLECT))


def backdrop(desk: Desk, camera: Camera) -> Backdrop:
    pixels = seen_on_surface(desk.painting, camera)
    if desk.room is None:
        return Backdrop(pixels, None)
    _, y, nearness = np.linalg.inv(camera.surface_to_pixels).astype(np.float32)
    columns, rows = (np.arange(side, dtype=np.float32) for side in (camera.width, camera.height))
    # The desk's edge and the horizon are both straight lines in the picture.
    past_edge, past_horizon = (
        a * columns + (b * rows + c)[:, None] <= 0
        for a, b, c in (y - desk.edge_mm * nearness, nearness)
    )
    is_room = past_edge | past_horizon
    room = cv2.resize(desk.room, (camera.width, camera.height))
    return Backdrop(np.asarray(cv2.copyTo(room, is_room.view(np.uint8), pixels)), is_room)


def wide_desk(painting: Painting, assets: Assets, rng: Generator) -> Desk:
    """Return `painting` or a photograph, perhaps with paper on it, in front of a room."""
    photograph = assets.random_picture(rng) if rng.random() < 0.5 else None
    painting = painting if photograph is None else _part_of(photograph, SIDE_MM, rng)
    has_paper = rng.random() < 0.55
    if has_paper:
        _lay_paper(painting, rng)
    room = assets.random_picture(rng)
    room = _part_of(PAINTERS["printed"](rng) if room is None else room, 256, rng)
    return Desk(
        painting,
        cv2.convertScaleAbs(room, alpha=rng.uniform(0.1, 1)),
        edge_mm=-rng.uniform(330, 650),
        gloss=0 if has_paper or rng.random() < 0.5 else rng.random(),
    )


def _part_of(picture: Painting, side: int, rng: Generator) -> Painting:
    """Return a square from anywhere in `picture`, at any angle."""
    height, width = picture.shape[:2]
    zoom = side / min(height, width) * rng.uniform(0.4, 1.6)
    matrix = cv2.getRotationMatrix2D((0, 0), rng.uniform(0, 360), zoom)
    matrix[:, 2] = side / 2 - matrix[:, :2] @ rng.uniform(0, (width, height))
    return cv2.warpAffine(picture, matrix, (side, side), borderMode=cv2.BORDER_REFLECT)


def _lay_paper(painting: Painting, rng: Generator) -> None:
    """Put a sheet down that is blank, or printed with rows of keys or of words."""
    width, height = rng.integers((200, 140), (480, 320)).tolist()
    sheet = np.full((height, width, 3), rng.uniform(200, 245) + rng.normal(0, 4, 3))
    sheet = sheet.clip(0, 255).astype(np.uint8)
    ink = (rng.uniform(15, 130) + rng.normal(0, 8, 3)).tolist()
    kind, margin = rng.choice(["blank", "keys", "words"], p=[0.25, 0.45, 0.3]), rng.integers(5, 40)
    pitch = int(rng.integers(14, 26) if kind == "keys" else rng.integers(7, 16))
    font, letters = cv2.FONT_HERSHEY_SIMPLEX, list(string.ascii_letters + string.digits + " " * 12)
    for y in range(margin, height - margin - pitch, pitch) if kind != "blank" else ():
        if kind == "words":
            words = "".join(rng.choice(letters, rng.integers(10, 90)))
            cv2.putText(sheet, words, (int(margin), y), font, pitch / 40, ink, 1, cv2.LINE_AA)
            continue
        for x in range(margin + rng.integers(pitch), width - margin - pitch, pitch):
            cv2.rectangle(sheet, (x, y), (x + pitch, y + pitch), ink)
            origin = x + pitch // 3, y + 2 * pitch // 3
            cv2.putText(sheet, rng.choice(letters), origin, font, 0.3, ink, 1, cv2.LINE_AA)
    for x, y in rng.uniform(0, (width, height), (rng.poisson(3), 2)).astype(int).tolist():
        # Dark marks, which a network could take for the shadow under a finger.
        axes = rng.integers(2, 11, 2).tolist()
        cv2.ellipse(sheet, (x, y), axes, rng.uniform(0, 180), 0, 360, ink, -1, cv2.LINE_AA)
    matrix = cv2.getRotationMatrix2D((width / 2, height / 2), rng.normal(0, 12), 1)
    matrix[:, 2] += rng.normal((400, 420), 35) - (width / 2, height / 2)
    size = SIDE_MM, SIDE_MM
    cv2.warpAffine(sheet, matrix, size, painting, borderMode=cv2.BORDER_TRANSPARENT)
