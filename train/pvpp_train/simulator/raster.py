"""Finds the face that each pixel shows, a scan line at a time, for all faces at once."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from pvpp_runtime.parts.glb import Array, Indices


@dataclass(frozen=True, eq=False)
class Fragments:
    """The pixels that a mesh covers."""

    rows: Indices
    columns: Indices
    blend: Any
    """Pixels × vertices: multiply any values at the vertices by it, to have them at the pixels."""


def rasterize(points: Array, faces: Indices, width: int, height: int) -> Fragments:
    """Draw the `faces` that run anticlockwise on screen. `points` are x, y and depth."""
    a, b, c = (points - np.array([0.5, 0.5, 0], np.float32)).take(faces.T, axis=0)
    area = (b - a)[:, 0] * (c - a)[:, 1] - (b - a)[:, 1] * (c - a)[:, 0]
    front = np.flatnonzero(area < -1e-6)
    faces, corners = faces[front], np.stack([a[front], b[front], c[front]])
    x, y, depth = corners.transpose(2, 0, 1)
    # Each corner's share of a pixel is linear in the pixel's offset from the next corner.
    after_x, after_y = np.roll(x, -1, axis=0), np.roll(y, -1, axis=0)
    per_x = (after_y - np.roll(y, -2, axis=0)) / area[front]
    per_y = (np.roll(x, -2, axis=0) - after_x) / area[front]
    per_x[per_x == 0] = 1e-9

    face, row = _count_through(y.min(axis=0), y.max(axis=0), height)
    slope, start = per_x[:, face], after_x[:, face]
    zero_at = start - per_y[:, face] * (row.astype(np.float32) - after_y[:, face]) / slope
    left = np.where(slope > 0, zero_at, -np.inf).max(axis=0)
    right = np.where(slope < 0, zero_at, np.inf).min(axis=0)
    span, column = _count_through(left - 1e-3, right + 1e-3, width)
    face, row = face[span], row[span]
    shares = slope.take(span, axis=1) * (column.astype(np.float32) - zero_at.take(span, axis=1))

    pixel, distance = row * width + column, (shares * depth.take(face, axis=1)).sum(axis=0)
    nearest = np.full(width * height, np.inf, np.float32)
    np.minimum.at(nearest, pixel, distance)
    seen = np.flatnonzero(distance == nearest[pixel])
    entries = shares.T[seen].ravel(), faces[face[seen]].ravel(), 3 * np.arange(len(seen) + 1)
    return Fragments(row[seen], column[seen], sparse.csr_array(entries, (len(seen), len(points))))


def _count_through(lows: Array, highs: Array, limit: int) -> tuple[Indices, Indices]:
    """List the whole numbers under `limit` in each range, each with the index of its range."""
    first = np.ceil(lows.clip(0, limit)).astype(np.intp)
    counts = (np.floor(highs.clip(-1, limit - 1)).astype(np.intp) + 1 - first).clip(min=0)
    owner = np.repeat(np.arange(len(counts)), counts)
    return owner, np.arange(len(owner)) + (first + counts - counts.cumsum())[owner]
