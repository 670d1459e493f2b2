"""Carries a pressure map over to the hand.

LatentAct marks every vertex that projects into the contact, and so both sides of a finger, and any
finger above it. Here only the side that faces away from the camera can touch, since the surface is
behind the hand, and each patch of contact goes to the parts that it is centred on.
"""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from pvpp import HandParts, Result
from pvpp.paper import BIN_PRESSURE_KPA
from pvpp.parts import PARTS, UNKNOWN_BIN, Part
from pvpp.results import Points
from pvpp_runtime.parts.mesh import hand_model
from pvpp_runtime.parts.skeleton import FINGERTIPS, distances_between, palm_size
from pvpp_runtime.steps.crop import HandCrop
from pvpp_runtime.steps.peaks import contact_patches

_POINTS_PER_PATCH = 48
_MIN_SHARE = 0.4  # Of the force that the patch's main part has.
_PALM_PULL = 0.25  # The palm is wide, so the way to its middle says less.

# In palm sizes.
_REACH = 0.4
_PADDING = 0.02


def with_parts(result: Result, crops: Sequence[HandCrop], known: Collection[Part]) -> Result:
    hands = []
    for hand, crop in zip(result.hands, crops, strict=True):
        assert hand.pressure_bins is not None
        hands.append(replace(hand, parts=contact_on_hand(crop, hand.pressure_bins, known)))
    return replace(result, hands=tuple(hands))


def contact_on_hand(crop: HandCrop, bins: NDArray[np.uint8], known: Collection[Part]) -> HandParts:
    """`known` are the parts whose contact the weights were trained to see."""
    model, is_known = hand_model(), np.array([part in known for part in PARTS])
    seen = is_known[model.part]
    vertex_bins = np.where(seen, 0, UNKNOWN_BIN).astype(np.uint8)
    if patches := contact_patches(bins, crop.box):
        hand = crop.hand
        vertices, normals = model.fit(np.column_stack([hand.landmarks, hand.depths]), hand.side)
        behind = (normals[:, 2] > 0) & seen
        undersides = {
            part: np.flatnonzero(behind & (model.part == part))
            for part in set(model.part[behind].tolist())
        }
        places, size = vertices[:, :2], palm_size(hand.landmarks)
        others = [other[FINGERTIPS] for other in crop.other_hands]
        for patch in patches if undersides else ():
            few = np.s_[:: len(patch.points) // _POINTS_PER_PATCH + 1]
            points, kpa = patch.points[few].astype(np.float32), patch.pressures_kpa[few]
            for members, own in _share_out(points, kpa, places, undersides, others, size):
                # Landmarks are a few millimetres off, so the contact is drawn onto its part.
                offsets = places[members] - np.average(points[own], axis=0, weights=kpa[own])
                moved = points[own] + offsets[np.hypot(*offsets.T).argmin()]
                apart = distances_between(places[members], moved)
                near = apart.min(axis=1) <= max(_PADDING * size, apart.min())
                under = np.searchsorted(BIN_PRESSURE_KPA, kpa[own][apart[near].argmin(axis=1)])
                vertex_bins[members[near]] = np.maximum(vertex_bins[members[near]], under)
    part_bins = np.zeros(len(PARTS), np.uint8)
    np.maximum.at(part_bins, model.part[seen], vertex_bins[seen])
    return HandParts(np.where(is_known, part_bins, UNKNOWN_BIN).astype(np.uint8), vertex_bins)


def _share_out(
    points: Points,
    kpa: NDArray[np.float32],
    places: Points,
    undersides: dict[int, NDArray[np.intp]],
    other_tips: Sequence[Points],
    size: float,
) -> list[tuple[NDArray[np.intp], NDArray[np.bool_]]]:
    """Return the vertices of each part that has a fair share of a patch, and its points."""
    middles = np.array([places[members].mean(axis=0) for members in undersides.values()])
    costs = distances_between(points, np.concatenate([middles, *other_tips]))
    if 0 in undersides:
        palm = list(undersides).index(0)
        edge = distances_between(points, places[undersides[0]]).min(axis=1)
        costs[:, palm] = edge + _PALM_PULL * costs[:, palm]
    owner = np.where(costs.min(axis=1) < _REACH * size, costs.argmin(axis=1), costs.shape[1])
    shares = np.bincount(owner, kpa, costs.shape[1])
    return [
        (members, owner == index)
        for index, members in enumerate(undersides.values())
        if shares[index] >= _MIN_SHARE * shares.max()
    ]
