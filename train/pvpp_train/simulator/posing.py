"""Bends the hand, brings each finger to its height, and flattens the pads that press.

Space is in mm, with z up from the surface. All hands are posed as right ones, and mirrored last.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np
from scipy import sparse

from pvpp import Side
from pvpp_runtime.parts.glb import CHAINS, LANDMARK_JOINTS, Array, Indices
from pvpp_train.simulator.mesh import FOREARM, HandMesh, hand_mesh, unit, vertex_normals

_UP = np.array([0.0, 0, 1])
_READY_HEIGHT_MM = 7
_PALM_CLEARANCE_MM = 6


@dataclass(frozen=True, eq=False)
class Pose:
    """Angles are in radians, and arrays have a row for each finger, thumb first."""

    turn: Array
    """The wrist's rotation, 3×3."""
    bends: Array
    """5×3, from the knuckle outwards."""
    spreads: Array
    lift_mm: float
    """Of the wrist, over the height from which the fingers reach the surface with ease."""
    heights_mm: Array
    forces_n: Array
    free: Array
    """1 for a finger that keeps its bends, and takes its height only as the least."""


@dataclass(frozen=True, eq=False)
class PosedHand:
    mesh: HandMesh
    side: Side
    vertices: Array
    landmarks: Array
    pads: Array
    """Where each finger is nearest to the surface, with its height."""
    headings: Array
    """Each last bone's direction."""
    forces_n: Array

    @property
    def faces(self) -> Indices:
        """Anticlockwise from outside, for a mirrored hand too."""
        return self.mesh.faces if self.side == "right" else self.mesh.faces[:, ::-1]

    @cached_property
    def normals(self) -> Array:
        return vertex_normals(self.vertices, self.faces, self.mesh.corners)

    def moved(self, x_mm: float, y_mm: float) -> PosedHand:
        shift = np.array([x_mm, y_mm, 0], np.float32)
        places = (points + shift for points in (self.vertices, self.landmarks, self.pads))
        vertices, landmarks, pads = places
        return replace(self, vertices=vertices, landmarks=landmarks, pads=pads)


def rotation(axis: Array | tuple[float, float, float], angle: float) -> Array:
    return np.asarray(cv2.Rodrigues(np.multiply(axis, float(angle), dtype=float))[0])


def squeeze(forces_n: Array) -> Array:
    """Return how far a pad is pressed flat, from 0 to 1. Most of that takes under a newton."""
    return 0.7 * forces_n / (forces_n + 0.5) + 0.3 * forces_n / (forces_n + 8)


class Rig:
    """One person's hand. `size` is relative to the mesh, and `girth_mm` fattens it."""

    def __init__(
        self, side: Side, size: float, girth_mm: float, mesh: HandMesh | None = None
    ) -> None:
        mesh = self._mesh = mesh or hand_mesh()
        self.side = side
        rest = size * mesh.vertices + girth_mm * mesh.normals
        self._joints = size * mesh.joints
        # Skinning is linear in the joints' transforms, so it is one sparse product.
        vertex, joint = np.nonzero(mesh.weights)
        terms = mesh.weights[vertex, joint, None] * np.insert(rest[vertex], 3, 1, axis=1)
        places = vertex.repeat(4), (4 * joint[:, None] + np.arange(4)).ravel()
        self._skin = sparse.csr_array((terms.astype(np.float32).ravel(), places))
        outer = mesh.weights[:, CHAINS[:, 1:]].sum(axis=2) > 0.9
        outer[:, 0] &= mesh.on_tip[:, 1] < 35
        self._outer = [np.flatnonzero(column) for column in outer.T]
        self._palm = np.flatnonzero((mesh.on_tip[:, 1] > 75) & (mesh.weights[:, FOREARM] == 0))

    def pose(self, pose: Pose) -> PosedHand:
        """Return the hand with its wrist over the origin."""
        turns, joints = self._bend(pose)
        vertices = self._vertices(turns, joints)
        lowest = np.array([vertices[part, 2].min() for part in self._outer])
        placed = pose.free == 0
        ready = _READY_HEIGHT_MM - (np.median(lowest[placed]) if placed.any() else lowest.min())
        rise = max(ready, _PALM_CLEARANCE_MM - vertices[self._palm, 2].min()) + pose.lift_mm
        vertices[:, 2] += rise
        joints[:, 2] += rise
        targets = np.maximum(pose.heights_mm, np.where(placed, 0, lowest + rise))
        targets = targets - 3.2 * squeeze(pose.forces_n)
        for chain, part, target in zip(CHAINS, self._outer, targets, strict=True):
            knuckle = joints[chain[0]].copy()
            swing = _swing(vertices[part] - knuckle, target - knuckle[2])
            turns[chain] = swing @ turns[chain]
            joints[chain] = knuckle + (joints[chain] - knuckle) @ swing.T
        vertices = self._vertices(turns, joints)
        pads = np.array(
            [
                _settle(vertices, part, target, reach)
                for part, target, reach in zip(self._outer, targets, self._reaches(), strict=True)
            ]
        )
        landmarks = joints[LANDMARK_JOINTS]
        headings = unit(joints[CHAINS[:, 3]] - joints[CHAINS[:, 2]])
        mirror = np.array([1 if self.side == "right" else -1, 1, 1], np.float32)
        vertices, landmarks, pads, headings = (
            points * mirror for points in (vertices, landmarks, pads, headings)
        )
        return PosedHand(self._mesh, self.side, vertices, landmarks, pads, headings, pose.forces_n)

    def _reaches(self) -> list[Array]:
        """How much each outer vertex follows its fingertip."""
        return [(1.6 - self._mesh.on_tip[part, 1] / 25).clip(0, 1) for part in self._outer]

    def _bend(self, pose: Pose) -> tuple[Array, Array]:
        turns = np.tile(pose.turn, (len(self._joints), 1, 1))
        joints = self._joints @ pose.turn.T
        # A hard press straightens the last joint, or bends it backwards.
        bends = pose.bends - np.outer(pose.forces_n / (pose.forces_n + 8), (0, 0, 0.35))
        for chain, angles, spread in zip(CHAINS, bends, pose.spreads, strict=True):
            turn = pose.turn @ rotation(_UP, -spread)
            for joint, child, angle in zip(chain, chain[1:], angles, strict=False):
                turn = turn @ rotation(self._mesh.axes[joint, :, 0], -angle)
                turns[joint] = turns[child] = turn
                joints[child] = joints[joint] + turn @ (self._joints[child] - self._joints[joint])
        arm = pose.turn[:, 1]
        # Unless the fingers point up, the forearm rises gently towards the elbow.
        if abs(arm[2]) < 0.6 and not pose.free.all():
            turns[FOREARM] = rotation(unit(np.cross(_UP, arm)), arm[2] + 0.15) @ pose.turn
        return turns, joints

    def _vertices(self, turns: Array, joints: Array) -> Array:
        shifts = joints - np.einsum("jab,jb->ja", turns, self._joints)
        transforms = np.concatenate([turns.swapaxes(1, 2), shifts[:, None]], axis=1)
        vertices: Array = self._skin @ transforms.reshape(-1, 3).astype(np.float32)
        return vertices


def _swing(points: Array, height: float) -> Array:
    """Return the turn about a level axis through the origin that puts the lowest at `height`."""
    forward = unit(points.mean(axis=0) * (1, 1, 0))
    along, up = points @ forward, points[:, 2]
    room = np.arctan2(up, along) - np.arcsin((height / np.hypot(along, up)).clip(-1, 1))
    return rotation(np.cross(_UP, forward), float(room.min().clip(-0.9, 0.9)))


def _settle(vertices: Array, part: Indices, target: float, reach: Array) -> Array:
    """Press a fingertip down to `target`, flatten it on the surface, and return its pad."""
    points = vertices[part]
    depth = max(-target, 0)
    if depth:
        points[:, 2] += reach * (target - points[reach == 1, 2].min())
    lowest = points[:, 2].min()
    shares = np.exp((lowest - points[:, 2]) / 1.5) * (reach + 1e-3)
    centre = shares @ points / shares.sum()
    if depth:
        offsets = points[:, :2] - centre[:2]
        near = np.exp(-((points[:, 2] / 9) ** 2) - (offsets**2).sum(axis=1) / 400)
        points[:, :2] += 0.09 * depth * near[:, None] * offsets
        points[:, 2] = points[:, 2].clip(min=0)
        vertices[part] = points
    return np.array([*centre[:2], 0 if depth else max(lowest, 0)])


def random_build(rng: np.random.Generator) -> tuple[float, float]:
    """Return a person's size of hand and girth in mm, as `Rig` takes them."""
    return rng.uniform(0.86, 1.05), rng.uniform(-0.3, 1.3)
