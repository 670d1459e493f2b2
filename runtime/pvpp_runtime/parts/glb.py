"""Reads the skinned hand out of hand.glb (MIT, © Amazon; see hand-licence.txt)."""

from __future__ import annotations

import json
import struct
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = "NDArray[np.floating[Any]]"
Indices = NDArray[np.intp]

CHAINS = np.array([[1, 2, 3, 4], *([k, k + 1, k + 2, k + 3] for k in (6, 11, 16, 21))])
"""The joints of each finger, thumb first, from the knuckle to the tip."""
LANDMARK_JOINTS = [0, *CHAINS.ravel()]
"""The joint at each of MediaPipe's landmarks."""

_TYPES = {5121: np.uint8, 5123: np.uint16, 5126: np.float32}
# WebXR's bones point along -z, with y out of the back of the hand. Ours point along y.
_FROM_WEBXR = np.array([[1, 0, 0], [0, 0, -1], [0, 1, 0]])


@dataclass(frozen=True, eq=False)
class SkinnedMesh:
    """A right hand in mm from its wrist: x to the little finger, y to the tips, z up its back."""

    vertices: Array
    faces: Indices
    weights: Array
    """Vertices × joints."""
    joints: Array
    axes: Array
    """Each joint's own x, y and z, as columns."""


def read_accessor(scene: dict[str, Any], binary: bytes, index: int) -> NDArray[Any]:
    """Return one of a glTF file's tightly packed tables, with a row for each element."""
    accessor = scene["accessors"][index]
    view = scene["bufferViews"][accessor["bufferView"]]
    part = binary[view["byteOffset"] :][: view["byteLength"]]
    return np.frombuffer(part, _TYPES[accessor["componentType"]]).reshape(accessor["count"], -1)


def read_hand() -> SkinnedMesh:
    data = Path(__file__).with_name("hand.glb").read_bytes()
    (length,) = struct.unpack_from("<I", data, 12)
    scene, binary = json.loads(data[20 : 20 + length]), data[28 + length :]

    table = partial(read_accessor, scene, binary)
    primitive = scene["meshes"][0]["primitives"][0]
    columns = {name: table(index) for name, index in primitive["attributes"].items()}
    binds = np.linalg.inv(
        table(scene["skins"][0]["inverseBindMatrices"]).reshape(-1, 4, 4).swapaxes(1, 2)
    )
    to_hand, wrist = _FROM_WEBXR @ binds[0, :3, :3].T, binds[0, :3, 3]
    weights = np.zeros((len(columns["POSITION"]), len(binds)))
    np.add.at(
        weights, (np.arange(len(weights))[:, None], columns["JOINTS_0"]), columns["WEIGHTS_0"]
    )
    # The file repeats vertices along the seams of its texture map.
    vertices, kept, welded = np.unique(
        columns["POSITION"].round(6), axis=0, return_index=True, return_inverse=True
    )
    return SkinnedMesh(
        vertices=1000 * (vertices - wrist) @ to_hand.T,
        faces=welded.ravel()[table(primitive["indices"]).reshape(-1, 3)],
        weights=weights[kept],
        joints=1000 * (binds[:, :3, 3] - wrist) @ to_hand.T,
        axes=to_hand @ binds[:, :3, :3] @ _FROM_WEBXR.T,
    )
