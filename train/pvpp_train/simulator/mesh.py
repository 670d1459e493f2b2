"""The hand as it is drawn: smoothed, with a forearm, and with each vertex placed on its finger."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np
from scipy import sparse

from pvpp_runtime.parts.glb import CHAINS, Array, Indices, SkinnedMesh, read_hand

FOREARM = 25
"""One more joint than the file has, at the wrist."""

_ARM_RINGS, _ARM_SIDES = 50, 24


@dataclass(frozen=True, eq=False)
class HandMesh(SkinnedMesh):
    finger: Indices
    """The finger whose tip is nearest, along the hand, to each vertex."""
    on_tip: Array
    """Across, back from the end, and up, in the frame of that finger's last bone."""
    normals: Array
    corners: Any
    """Vertices × faces: sums what the faces around each vertex have."""
    smoothing: Any
    """Vertices × vertices: averages over neighbours."""
    textures: tuple[Array, ...]
    """For each skin that came with the mesh, each vertex's colour over the median colour."""


@cache
def hand_mesh() -> HandMesh:
    """Return the built-in hand."""
    return finished_mesh(_subdivided(read_hand()))


def finished_mesh(hand: SkinnedMesh, colours: Sequence[Array] = ()) -> HandMesh:
    """`colours` are those of `hand`'s vertices, in linear RGB, for each skin that it has."""
    mesh = _with_forearm(hand)
    arm = (0, len(mesh.vertices) - len(hand.vertices)), (0, 0)
    count, faces = len(mesh.vertices), mesh.faces
    corners = counting(faces.ravel(), np.arange(faces.size) // 3).astype(np.float32)
    finger = mesh.weights[:, CHAINS].sum(axis=2).argmax(axis=1)
    last_bone = CHAINS[finger, 2]
    on_tip = np.einsum("vi,vij->vj", mesh.vertices - mesh.joints[last_bone], mesh.axes[last_bone])
    on_finger = mesh.weights[np.arange(count)[:, None], CHAINS[finger]].sum(axis=1) > 0.5
    for index in range(len(CHAINS)):
        own = on_finger & (finger == index)
        on_tip[own, 1] = on_tip[own, 1].max() - on_tip[own, 1]
        pad = on_tip[own & (on_tip[:, 1] < 14)]
        on_tip[own] -= (pad.min(axis=0) + pad.max(axis=0)) / 2 * (1, 0, 1)
    on_tip[~on_finger] = 0, 150, 0
    touching = corners @ corners.T
    return HandMesh(
        **vars(mesh),
        finger=finger,
        on_tip=on_tip.astype(np.float32),
        normals=vertex_normals(mesh.vertices, faces, corners),
        corners=corners,
        smoothing=sparse.diags_array(1 / touching.sum(axis=1)) @ touching,
        textures=tuple(np.pad(c / np.median(c, axis=0), arm, constant_values=1) for c in colours),
    )


def vertex_normals(vertices: Array, faces: Indices, corners: Any) -> Array:
    a, b, c = vertices.take(faces.T, axis=0)
    return unit(corners @ np.cross(b - a, c - a))


def unit(vectors: Array) -> Array:
    lengths = np.sqrt(np.einsum("...i,...i->...", vectors, vectors))
    directions: Array = vectors / (lengths[..., None] + 1e-9)
    return directions


def counting(rows: Indices, columns: Indices) -> Any:
    return sparse.csr_array((np.ones(rows.size), (rows.ravel(), columns.ravel())))


def split_faces(faces: Indices, vertex_count: int) -> tuple[Indices, Indices, Indices]:
    """Return the edges, each face's three edges, and the faces cut into four.

    The new faces take each edge's middle as a vertex, numbered from `vertex_count` on.
    """
    sides = np.sort(np.stack([faces, np.roll(faces, -1, axis=1)], axis=2), axis=2)
    edges, edge_of = np.unique(sides.reshape(-1, 2), axis=0, return_inverse=True)
    edge_of = edge_of.reshape(faces.shape)
    middles = edge_of + vertex_count
    outer = np.stack([faces, middles, np.roll(middles, 1, axis=1)], axis=2).reshape(-1, 3)
    return edges, edge_of, np.concatenate([outer, middles])


def _subdivided(mesh: SkinnedMesh) -> SkinnedMesh:
    """One step of Loop's subdivision, for a closed mesh."""
    faces, count = mesh.faces, len(mesh.vertices)
    edges, edge_of, quarters = split_faces(faces, count)
    ends = counting(np.arange(edges.size) // 2, edges)
    across = counting(edge_of, np.roll(faces, -2, axis=1))
    neighbours = counting(edges, edges[:, ::-1])
    mean_neighbour = sparse.diags_array(1 / neighbours.sum(axis=1)) @ neighbours
    mixing = sparse.vstack(
        [5 / 8 * sparse.eye_array(count) + 3 / 8 * mean_neighbour, 3 / 8 * ends + across / 8]
    )
    return replace(
        mesh,
        vertices=mixing @ mesh.vertices,
        weights=mixing @ mesh.weights,
        faces=quarters,
    )


def _with_forearm(hand: SkinnedMesh) -> SkinnedMesh:
    """Add a tube that starts inside the wrist and reaches out of the picture."""
    back = (664 * np.linspace(0, 1, _ARM_RINGS) ** 2 - 14)[:, None]
    around = np.linspace(0, 2 * np.pi, _ARM_SIDES, endpoint=False)
    stations = -14, 2, 25, 190, 600, 650
    width = np.interp(back, stations, (25, 28, 28, 41, 48, 1))
    height = np.interp(back, stations, (15, 19.5, 21, 36, 45, 1))
    tube = np.broadcast_arrays(width * np.cos(around), -back, height * np.sin(around))
    vertices = np.stack(tube, axis=2).reshape(-1, 3)
    grid = len(hand.vertices) + np.arange(len(vertices)).reshape(_ARM_RINGS, _ARM_SIDES)
    beside = np.roll(grid, -1, axis=1)
    halves = (grid[:-1], beside[:-1], grid[1:]), (beside[:-1], beside[1:], grid[1:])
    weights = np.zeros((len(vertices), FOREARM + 1))
    weights[:, FOREARM] = np.interp(-vertices[:, 1], (-5, 30), (0, 1))
    weights[:, 0] = 1 - weights[:, FOREARM]
    return SkinnedMesh(
        vertices=np.concatenate([hand.vertices, vertices]),
        faces=np.concatenate([hand.faces, *(np.dstack(half).reshape(-1, 3) for half in halves)]),
        weights=np.concatenate([np.pad(hand.weights, ((0, 0), (0, 1))), weights]),
        joints=np.concatenate([hand.joints, hand.joints[:1]]),
        axes=np.concatenate([hand.axes, hand.axes[:1]]),
    )
