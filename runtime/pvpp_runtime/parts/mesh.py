"""The hand's mesh, divided into parts, and bent to a hand's landmarks."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from pvpp import Side
from pvpp.parts import PARTS
from pvpp_runtime.parts.glb import CHAINS, LANDMARK_JOINTS, Array, Indices, read_hand
from pvpp_runtime.parts.skeleton import KNUCKLES, WRIST

_PALM = [WRIST, 1, *KNUCKLES]
# The landmark at which each part but the palm starts. It ends at the next one.
_BONES = np.array([1 + 4 * finger + bone for finger in range(5) for bone in range(3)])


@dataclass(frozen=True, eq=False)
class HandModel:
    """A right hand in mm from its wrist: x to the little finger, y to the tips, z up its back."""

    vertices: Array
    faces: Indices
    normals: Array
    part: Indices
    """Each vertex's place in `PARTS`."""
    landmarks: Array
    _skin: Array
    _normal_skin: Array

    def fit(self, landmarks: Array, side: Side) -> tuple[Array, Array]:
        """Return the vertices and their normals for 21×3 landmarks, with z away from the camera."""
        rest_middle, middle = self.landmarks[_PALM].mean(axis=0), landmarks[_PALM].mean(axis=0)
        turn = _best_turn(self.landmarks[_PALM] - rest_middle, landmarks[_PALM] - middle, side)
        rest, seen = (points[_BONES + 1] - points[_BONES] for points in (self.landmarks, landmarks))
        scale = np.linalg.norm(seen, axis=1).sum() / np.linalg.norm(rest, axis=1).sum()
        turns = np.concatenate([turn[None], _swings(rest @ turn.T, seen) @ turn])
        # Each bone is then stretched along itself, so that its end meets the landmark.
        linear = scale * turns
        missing = seen - np.einsum("bij,bj->bi", linear[1:], rest)
        linear[1:] += missing[:, :, None] * (rest / (rest**2).sum(axis=1, keepdims=True))[:, None]
        origins, starts = (
            np.vstack([rest_middle, self.landmarks[_BONES]]),
            np.vstack([middle, landmarks[_BONES]]),
        )
        shifts = starts - np.einsum("bij,bj->bi", linear, origins)
        transforms = np.concatenate([linear.swapaxes(1, 2), shifts[:, None]], axis=1)
        return (
            self._skin @ transforms.reshape(-1, 3).astype(np.float32),
            self._normal_skin @ turns.swapaxes(1, 2).reshape(-1, 3).astype(np.float32),
        )


@cache
def hand_model() -> HandModel:
    mesh = read_hand()
    part_of_joint = np.zeros(len(mesh.joints), np.intp)
    part_of_joint[CHAINS] = 1 + 3 * np.arange(5)[:, None] + [0, 1, 2, 2]
    weights = mesh.weights @ np.eye(len(PARTS))[part_of_joint]
    a, b, c = mesh.vertices[mesh.faces.T]
    normals = np.zeros_like(mesh.vertices)
    np.add.at(normals, mesh.faces, np.cross(b - a, c - a)[:, None])
    normals /= np.linalg.norm(normals, axis=1, keepdims=True)

    def skin(values: Array) -> Array:
        return (weights[:, :, None] * values[:, None]).reshape(len(values), -1).astype(np.float32)

    places = np.pad(mesh.vertices, ((0, 0), (0, 1)), constant_values=1)
    landmarks = mesh.joints[LANDMARK_JOINTS]
    return HandModel(
        mesh.vertices,
        mesh.faces,
        normals,
        weights.argmax(axis=1),
        landmarks,
        skin(places),
        skin(normals),
    )


def _best_turn(points: Array, targets: Array, side: Side) -> Array:
    """Kabsch's rotation, with a reflection for a left hand."""
    u, _, vt = np.linalg.svd(targets.T @ points)
    u[:, 2] *= np.sign(np.linalg.det(u @ vt)) * (1 if side == "right" else -1)
    return np.asarray(u @ vt)


def _swings(starts: Array, ends: Array) -> Array:
    """Return the least rotations from one direction to another, each as two reflections."""

    def reflections(normals: Array) -> Array:
        squares = (normals**2).sum(axis=1)[:, None, None] + 1e-12
        return np.asarray(np.eye(3) - 2 * normals[:, :, None] * normals[:, None] / squares)

    starts, ends = (v / (np.linalg.norm(v, axis=1, keepdims=True) + 1e-9) for v in (starts, ends))
    return reflections(starts + ends) @ reflections(starts)
