"""Finds where each finger presses.

A map is made of plateaus, so its local maxima are many for one finger. A peak here is the centre
of pressure of a patch of contact, and a patch that several fingers share is divided among them.
"""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property

import cv2
import numpy as np
from numpy.typing import NDArray

from pvpp import Alert, Box, Finger, Hand, Peak, Result
from pvpp.paper import BIN_PRESSURE_KPA, CROP_SIZE, FIRST_CONTACT_BIN
from pvpp.results import FINGERS, Points
from pvpp_runtime.parts.skeleton import FINGERTIPS, REACH_PALMS, distances_between, palm_size
from pvpp_runtime.steps.crop import CroppedFrame, HandCrop
from pvpp_runtime.steps.network import NetworkOutput
from pvpp_runtime.surface import Surface, require_surface
from pvpp_runtime.surface.plane import Plane

_MIN_PATCH_PIXELS = 12  # About 2 mm across: smaller ones are the network's noise.
_MAX_PATCHES = 16
_MAX_CANDIDATES = 7
_MIN_SHARE_OF_PATCH = 0.15

_MIN_FINGER_GAP = 0.13  # In palm sizes.


@dataclass(frozen=True, eq=False)
class Patch:
    """Pixels in contact: their centres in frame pixels, and their pressures."""

    points: Points
    pressures_kpa: NDArray[np.float32]

    @cached_property
    def force(self) -> float:
        return float(self.pressures_kpa.sum())

    @cached_property
    def centre(self) -> Points:
        return self.pressures_kpa @ self.points / self.force

    def peak(self, finger: Finger | None, box: Box, plane: Plane | None = None) -> Peak:
        # Single precision, as on the wire, so that local and remote results are equal.
        x, y = self.centre.astype(np.float32).tolist()
        peak = Peak(x, y, float(self.pressures_kpa.max()), finger)
        if plane is None:
            return peak
        pixel_area = box.width * box.height / CROP_SIZE**2
        return plane.measure(peak, pixel_area * len(self.points), pixel_area * self.force)


def unnamed_peaks(bins: NDArray[np.uint8], box: Box) -> tuple[Peak, ...]:
    """Return a peak for each patch of contact in a map over `box`, the most forceful first."""
    return tuple(patch.peak(None, box) for patch in contact_patches(bins, box))


def with_peaks(
    frame: CroppedFrame,
    outputs: Sequence[NetworkOutput],
    surface: Surface | None,
    top_down: bool,
    alerts: tuple[Alert, ...] = (),
) -> Result:
    """Return the frame's hands with their maps and peaks, and with `top_down` the surface image.

    If the camera has moved, nothing is placed on the surface.
    """
    if top_down:
        require_surface(surface)
    plane = surface.touch_plane(frame.width, frame.height) if surface else None
    known = None if "camera_moved" in alerts else plane
    hands = tuple(hand_with_peaks(*pair, known) for pair in zip(frame.crops, outputs, strict=True))
    return Result(
        frame.number,
        frame.capture_time_ns,
        frame.width,
        frame.height,
        hands,
        surface_image=plane.top_down(hands if known else ()) if plane and top_down else None,
        surface_width_mm=plane.width_mm if plane else None,
        surface_height_mm=plane.height_mm if plane else None,
        alerts=alerts,
    )


def hand_with_peaks(crop: HandCrop, output: NetworkOutput, plane: Plane | None = None) -> Hand:
    hand, bins = crop.hand, output.bins
    peaks = finger_peaks(bins, crop.box, hand.landmarks, crop.other_hands, plane)
    return Hand(hand.id, hand.side, crop.box, hand.landmarks.copy(), output.contact, peaks, bins)


def finger_peaks(
    bins: NDArray[np.uint8],
    box: Box,
    landmarks: Points,
    other_hands: Sequence[Points] = (),
    plane: Plane | None = None,
) -> tuple[Peak, ...]:
    """Return at most one peak for each finger of the hand with `landmarks`, thumb first.

    Contact that is far from every fingertip, or nearer to one of `other_hands`, gives none.
    With a `plane`, each peak is measured in millimetres and newtons too.
    """
    tips = np.concatenate([hand[FINGERTIPS] for hand in (landmarks, *other_hands)])
    size = palm_size(landmarks)
    parts = [part for patch in contact_patches(bins, box) for part in _divide(patch, tips)]
    candidates = [
        part
        for part in _join_close(parts, _MIN_FINGER_GAP * size)
        if distances_between(part.centre[None], tips).argmin() < len(FINGERS)
    ][:_MAX_CANDIDATES]
    if not candidates:
        return ()
    distances = distances_between(
        np.array([part.centre for part in candidates]), tips[: len(FINGERS)]
    )
    closeness = (1 - distances / (REACH_PALMS * size)).clip(min=0)
    # Force counts too, or a speck on a fingertip would take the finger from the press beside it.
    worth = closeness * np.sqrt([part.force for part in candidates])[:, None]
    return tuple(
        candidates[part].peak(FINGERS[finger], box, plane) for part, finger in _best_pairs(worth)
    )


def contact_patches(bins: NDArray[np.uint8], box: Box) -> list[Patch]:
    """Return the patches of a map over `box`, the most forceful first."""
    contact = (bins >= FIRST_CONTACT_BIN).view(np.uint8)
    outlines, _ = cv2.findContours(contact, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    patches = []
    for outline in outlines:
        x, y, width, height = cv2.boundingRect(outline)
        window = np.s_[y : y + height, x : x + width]
        inside = np.zeros((height, width), np.uint8)
        cv2.drawContours(inside, [outline], 0, (1,), cv2.FILLED, offset=(-x, -y))
        rows, columns = np.nonzero(inside & contact[window])
        if len(rows) >= _MIN_PATCH_PIXELS:
            in_crop = np.column_stack([columns + x, rows + y]) + 0.5
            in_frame = in_crop * (box.width / CROP_SIZE, box.height / CROP_SIZE) + box[:2]
            patches.append(Patch(in_frame, BIN_PRESSURE_KPA[bins[window][rows, columns]]))
    return sorted(patches, key=lambda patch: -patch.force)[:_MAX_PATCHES]


def _divide(patch: Patch, tips: Points) -> list[Patch]:
    """Give each pixel to the nearest fingertip, among those that get more than a sliver."""
    distances = distances_between(patch.points, tips)
    shares = np.bincount(distances.argmin(axis=1), patch.pressures_kpa, len(tips))
    owners = np.flatnonzero(shares >= _MIN_SHARE_OF_PATCH * shares.max())
    if len(owners) == 1:
        return [patch]
    owner = distances[:, owners].argmin(axis=1)
    masks = (owner == index for index in range(len(owners)))
    return [Patch(patch.points[mask], patch.pressures_kpa[mask]) for mask in masks]


def _join_close(parts: list[Patch], gap: float) -> list[Patch]:
    """Join parts that are too close to be two fingers. The most forceful come first."""
    joined: list[Patch] = []
    for part in sorted(parts, key=lambda part: -part.force):
        for index, other in enumerate(joined):
            if np.hypot(*(part.centre - other.centre)) < gap:
                joined[index] = Patch(
                    np.concatenate([other.points, part.points]),
                    np.concatenate([other.pressures_kpa, part.pressures_kpa]),
                )
                break
        else:
            joined.append(part)
    return joined


def _best_pairs(worth: Points) -> list[tuple[int, int]]:
    """Pair rows with columns, one to one, for the most worth in all. Worthless pairs are cut."""
    rows, columns = worth.shape
    padded = np.zeros((max(rows, columns), columns))
    padded[:rows] = worth
    choices = _arrangements(len(padded), columns)
    best = choices[padded[choices, np.arange(columns)].sum(axis=1).argmax()]
    return [(row, column) for column, row in enumerate(best.tolist()) if padded[row, column] > 0]


@cache
def _arrangements(items: int, places: int) -> NDArray[np.intp]:
    return np.array(list(itertools.permutations(range(items), places)))
