"""Advises on where the camera stands, from one of its frames."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from pvpp import REMEDIES, Hand, Result
from pvpp.frame import Image
from pvpp_runtime.parts.skeleton import KNUCKLES, WRIST, palm_size
from pvpp_runtime.steps.alerts.monitor import MIN_PALM_PIXELS
from pvpp_runtime.steps.alerts.registration import MIN_SPREAD
from pvpp_runtime.surface import Plane, Surface
from pvpp_runtime.surface.board import SQUARE_MM, find_board
from pvpp_runtime.surface.view import View, hull_area, thumbnail

_ANGLES = (30, 70)  # In degrees down. The paper's camera has 45.
_STEEPEST_WITH_A_DISTANCE = 75  # Beyond it, the perspective is too faint to tell one by.
_WIDTHS_MM = (350, 1200)  # Of the picture, at the table.
_GOOD_PALM_PIXELS = 1.5 * MIN_PALM_PIXELS
_MAX_BURNT_SHARE = 0.25
_NEEDS_THE_BOARD = "Lay the printed board on the table, or calibrate, to measure it."
_NEEDS_A_HAND = "Hold your hand over the table, with its wrist in view."


@dataclass(frozen=True)
class Advice:
    topic: str
    is_good: bool | None
    """None if it can't be told yet."""
    text: str


def advise(image: Image, result: Result, surface: Surface | None) -> list[Advice]:
    """`result` is what was found in `image`, or in a frame just before it."""
    if board := find_board(image):
        to_mm = np.diag([SQUARE_MM, SQUARE_MM, 1]) @ np.linalg.inv(board.to_pixels())
        plane: Plane | None = Plane(1, 1, to_mm)
    else:
        plane = surface.plane(image.width, image.height) if surface else None
    hand = max(result.hands, key=lambda hand: palm_size(hand.landmarks), default=None)
    grey = thumbnail(image)
    outline = [board.sheet_outline() / (image.width, image.height)] if board else []
    return [
        *_geometry(plane, image, surface),
        _side(hand),
        _hand_size(hand),
        _light(result, float((grey > 250).mean())),
        _focus(result),
        _bumps(hull_area(View.of(grey, outline).places)),
    ]


def _geometry(plane: Plane | None, image: Image, surface: Surface | None) -> Iterator[Advice]:
    if not plane:
        yield from (Advice(topic, None, _NEEDS_THE_BOARD) for topic in ("Angle", "Distance"))
        return
    # Where the camera's axis meets the table, a circle is flattened by the sine of the angle.
    centre = np.array([image.width, image.height]) / 2
    middle, *beside = plane.to_mm(centre + np.array([(0, 0), (1, 0), (0, 1)]))
    longest_mm, shortest_mm = np.linalg.svd(np.array(beside) - middle, compute_uv=False)
    angle = math.asin(shortest_mm / longest_mm) if shortest_mm else 0
    degrees = math.degrees(angle)
    remedy = (
        " Raise it, or fingers will hide each other."
        if degrees < _ANGLES[0]
        else " Lower it towards 45°, so that it sees the gap under a fingertip."
        if degrees > _ANGLES[1]
        else ""
    )
    yield Advice("Angle", not remedy, f"It looks {degrees:.0f}° down.{remedy}")

    width_mm = shortest_mm * max(image.width, image.height)
    text = f"The picture is {width_mm / 10:.0f} cm across."
    # The divisor of the way back to pixels is the depth, up to a scale.
    depth = np.linalg.inv(plane.homography)[2]
    if degrees < _STEEPEST_WITH_A_DISTANCE and (slope := np.hypot(*depth[:2])):
        away_cm = abs(depth @ (*middle, 1)) / slope * math.cos(angle) / 10
        text = f"It is {away_cm:.0f} cm away, and {away_cm * math.sin(angle):.0f} cm up. {text}"
    if width_mm > _WIDTHS_MM[1]:
        remedy = " Move it closer, or hands will be hard to find."
    elif width_mm < _WIDTHS_MM[0] or (surface and surface.share_in_view() < 0.95):
        remedy = " Move it back, so that it sees the whole surface and the wrists."
    else:
        remedy = ""
    yield Advice("Distance", not remedy, text + remedy)


def _side(hand: Hand | None) -> Advice:
    if not hand:
        return Advice("Side", None, _NEEDS_A_HAND)
    across, down = hand.landmarks[KNUCKLES].mean(axis=0) - hand.landmarks[WRIST]
    if down > 0.5 * abs(across):
        return Advice("Side", True, "It faces your fingertips.")
    return Advice(
        "Side", False, "Put it across the table from you. Your hand hides its fingertips from here."
    )


def _hand_size(hand: Hand | None) -> Advice:
    if not hand:
        return Advice("Hand size", None, _NEEDS_A_HAND)
    pixels = palm_size(hand.landmarks)
    remedy = f" {REMEDIES['hand_too_small']}" if pixels < _GOOD_PALM_PIXELS else ""
    return Advice("Hand size", not remedy, f"Your palm is {pixels:.0f} pixels long.{remedy}")


def _light(result: Result, burnt_share: float) -> Advice:
    if "dark" in result.alerts:
        return Advice("Light", False, REMEDIES["dark"])
    if burnt_share > _MAX_BURNT_SHARE:
        return Advice(
            "Light",
            False,
            "Much of the picture is pure white, which hides shadows. Lower the exposure.",
        )
    return Advice("Light", True, "There is enough.")


def _focus(result: Result) -> Advice:
    if "dark" in result.alerts:
        return Advice("Focus", None, "It can't be judged in the dark.")
    is_sharp = "blurred" not in result.alerts
    return Advice("Focus", is_sharp, "The picture is sharp." if is_sharp else REMEDIES["blurred"])


def _bumps(spread: float) -> Advice:
    if spread > MIN_SPREAD:
        return Advice("Bumps", True, "The view has enough detail to show if the camera moves.")
    return Advice(
        "Bumps",
        False,
        "The view is too plain to show if the camera moves. Stick a few marks near its corners.",
    )
