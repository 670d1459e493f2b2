"""Draws a result over its frame."""

import itertools
import textwrap

import cv2
import numpy as np
from numpy.typing import NDArray

from pvpp import Hand, Result
from pvpp.frame import Image
from pvpp.paper import BIN_PRESSURE_KPA

_WHITE, _BLACK, _GREEN = (255, 255, 255), (0, 0, 0), (120, 255, 80)
_FONT = cv2.FONT_HERSHEY_SIMPLEX
_OPACITY = 0.8
BIN_COLOURS = cv2.applyColorMap(
    np.linspace(0, 255, len(BIN_PRESSURE_KPA)).astype(np.uint8), cv2.COLORMAP_PLASMA
).reshape(-1, 3)
_NOTICE_COLUMNS = 75
_CHAINS = [[0, 1, 2, 3, 4], [0, 5, 9, 13, 17, 0], *(list(range(k, k + 4)) for k in (5, 9, 13, 17))]


def draw_overlay(image: Image, result: Result, notice: str = "") -> NDArray[np.uint8]:
    """Return a BGR copy of `image` with skeletons, pressure, peaks, touches and a scale."""
    canvas = image.pixels.copy()
    if image.order == "rgb":
        cv2.cvtColor(canvas, cv2.COLOR_RGB2BGR, dst=canvas)
    unit = max(min(image.width, image.height) / 720, 0.5)
    for hand in result.hands:
        chains = [hand.landmarks[chain].astype(np.int32) for chain in _CHAINS]
        cv2.polylines(canvas, chains, False, _WHITE, max(round(unit), 1), cv2.LINE_AA)
        _paint_pressure(canvas, hand)
    for hand in result.hands:
        for peak in hand.peaks:
            cv2.circle(canvas, (int(peak.x), int(peak.y)), round(2 * unit), _WHITE, -1, cv2.LINE_AA)
        _draw_caption(canvas, hand, unit)
    for touch in (touch for touch in result.touches if touch.phase != "up"):
        ring = round((22 if touch.phase == "down" else 15) * unit)
        centre = int(touch.x), int(touch.y)
        cv2.circle(canvas, centre, ring, _GREEN, max(round(2 * unit), 1), cv2.LINE_AA)
    _draw_scale(canvas, unit)
    for row, line in enumerate(textwrap.wrap(notice, _NOTICE_COLUMNS)):
        _label(canvas, line, image.width / 2, (16 + 20 * row) * unit, unit)
    return canvas


def _paint_pressure(canvas: NDArray[np.uint8], hand: Hand) -> None:
    if hand.pressure_bins is None:
        return
    box = hand.box
    size = box.width, box.height
    stretched = cv2.resize(hand.pressure_bins, size, interpolation=cv2.INTER_NEAREST_EXACT)
    paint_bins(canvas[box.y0 : box.y1, box.x0 : box.x1], np.asarray(stretched, np.uint8))


def paint_bins(window: NDArray[np.uint8], bins: NDArray[np.uint8]) -> None:
    """Colour a BGR picture, in place, where a map of its size shows pressure."""
    pressed = np.nonzero(bins)
    window[pressed] = _OPACITY * BIN_COLOURS[bins[pressed]] + (1 - _OPACITY) * window[pressed]


def _draw_caption(canvas: NDArray[np.uint8], hand: Hand, unit: float) -> None:
    """List the hand and its peaks behind the wrist, where they hide no fingertip."""
    lines = [f"{hand.side} hand {hand.id}"]
    lines += [
        f"{peak.finger} {peak.pressure_kpa:g} kPa"
        if peak.force_n is None
        else f"{peak.finger} {peak.force_n:.1f} N"
        for peak in hand.peaks
    ]
    wrist, spacing = hand.landmarks[0], 19 * unit
    backwards = wrist - hand.landmarks.mean(axis=0)
    half_size = np.array([60 * unit, spacing * len(lines) / 2])
    centre = wrist + half_size * backwards / max(float(np.abs(backwards).max()), 1)
    x, y = np.clip(centre, half_size, canvas.shape[1::-1] - half_size) - (0, half_size[1])
    for row, line in enumerate(lines):
        _label(canvas, line, x, y + (row + 0.5) * spacing, unit)


def _draw_scale(canvas: NDArray[np.uint8], unit: float) -> None:
    step, y = 40 * unit, len(canvas) - 18 * unit
    places = itertools.count(step * 0.8, step)
    _label(canvas, "kPa", next(places), y, unit)
    for pressure_kpa, colour, x in zip(BIN_PRESSURE_KPA[1:], BIN_COLOURS[1:], places, strict=False):
        swatch = int(x - step / 2), int(y - 22 * unit), int(step) + 1, int(10 * unit)
        cv2.rectangle(canvas, swatch, colour.tolist(), -1)
        _label(canvas, f"{pressure_kpa:g}", x, y, unit)


def _label(canvas: NDArray[np.uint8], text: str, x: float, y: float, unit: float) -> None:
    """Write `text` on a dark plate, centred on x, y."""
    scale, weight, margin = 0.45 * unit, max(round(unit), 1), round(3 * unit)
    (width, height), _ = cv2.getTextSize(text, _FONT, scale, weight)
    left, base = int(x - width / 2), int(y + height / 2)
    corner = left + width + margin, base + margin
    cv2.rectangle(canvas, (left - margin, base - height - margin), corner, _BLACK, -1)
    cv2.putText(canvas, text, (left, base), _FONT, scale, _WHITE, weight, cv2.LINE_AA)
