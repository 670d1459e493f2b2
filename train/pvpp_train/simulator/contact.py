"""The pressure under each fingertip, as Hertz's elastic contact gives it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pvpp_bench.data.force import CELL_MM
from pvpp_runtime.parts.glb import Array
from pvpp_train.simulator.mesh import unit
from pvpp_train.simulator.posing import PosedHand

SURFACE_MM = (600, 450)
"""The part of the surface that senses. It spans x from 0 up, and y from 0 down."""

_RADIUS_AT_ONE_NEWTON_MM = np.array([6.0, 5.2, 5.2, 5.0, 4.5])


@dataclass(frozen=True, eq=False)
class Patch:
    finger: int
    centre: Array
    axes: Array
    """The ellipse's two half axes, as rows."""
    force_n: float

    @property
    def area_mm2(self) -> float:
        return float(np.pi * abs(np.linalg.det(self.axes)))


def patches(hand: PosedHand) -> Iterator[Patch]:
    for finger in np.flatnonzero(hand.forces_n > 0).tolist():
        force_n, heading = float(hand.forces_n[finger]), hand.headings[finger]
        radius = _RADIUS_AT_ONE_NEWTON_MM[finger] * max(force_n, 0.05) ** 0.16
        x, y = unit(heading[:2])
        length = 1.3 - 0.4 * abs(heading[2])  # A flat finger lays more of its pad down.
        axes = radius * np.array([[x * length, y * length], [-y, x]])
        yield Patch(finger, hand.pads[finger, :2], axes, force_n)


def sensor_kpa(hands: Iterable[PosedHand]) -> NDArray[np.float32]:
    """Return what a sensor under the whole surface reads. Its rows run towards the person."""
    xs, ys = ((np.arange(side / CELL_MM) + 0.5) * CELL_MM for side in SURFACE_MM)
    pressure = np.zeros((len(ys), len(xs)), np.float32)
    for patch in (patch for hand in hands for patch in patches(hand)):
        reach = np.abs(patch.axes).sum()
        across, along = xs - patch.centre[0], -ys - patch.centre[1]
        columns, rows = np.abs(across) < reach, np.abs(along) < reach
        offsets = np.dstack(np.meshgrid(across[columns], along[rows])) @ np.linalg.inv(patch.axes)
        dome = np.sqrt((1 - (offsets**2).sum(axis=2)).clip(min=0))
        pressure[np.ix_(rows, columns)] += 1.5e3 * patch.force_n / patch.area_mm2 * dome
    return pressure
