"""Reads other makers' rigged hands: Godot XR Tools' glTF, and LibHand's Ogre files."""

import base64
import io
import json
import struct
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from pvpp_runtime.parts.glb import Array, Indices, read_accessor

_GLTF_BONES = [
    [f"Thumb_{bone}_R" for bone in ("Metacarpal", "Proximal", "Distal")],
    *(
        [f"{finger}_{bone}_R" for bone in ("Proximal", "Intermediate", "Distal")]
        for finger in ("Index", "Middle", "Ring", "Little")
    ),
]
_OGRE_BONES = [[f"finger{finger}joint{joint}" for joint in (1, 2, 3)] for finger in (5, 4, 3, 2, 1)]

# The ids of Ogre's chunks.
_MESH, _SUBMESH, _GEOMETRY, _BUFFER, _ASSIGNMENT = 0x3000, 0x4000, 0x5000, 0x5200, 0x7000
_BONE, _PARENT = 0x2000, 0x3000


@dataclass(frozen=True, eq=False)
class RiggedHand:
    """A right hand in its file's own space. Its bones are the palm, then three for each finger."""

    vertices: Array
    faces: Indices
    uvs: Array
    weights: Array
    """Vertices × 16."""
    joints: Array
    """Where each bone starts."""


def read_gltf(path: Path) -> RiggedHand:
    scene = json.loads(path.read_bytes())
    binary = base64.b64decode(scene["buffers"][0]["uri"].partition(",")[2])
    primitive, skin = scene["meshes"][0]["primitives"][0], scene["skins"][0]
    columns = {name: read_accessor(scene, binary, i) for name, i in primitive["attributes"].items()}
    inverse_binds = read_accessor(scene, binary, skin["inverseBindMatrices"]).reshape(-1, 4, 4)
    names = [scene["nodes"][node]["name"] for node in skin["joints"]]
    bones = [names.index(name) for name in ("Wrist_R", *np.ravel(_GLTF_BONES))]
    # A tip's own bone moves with the last one of its finger.
    owners = [names.index(name.replace("Tip", "Distal")) for name in names]
    vertices = columns["POSITION"]
    assigned = np.arange(len(vertices))[:, None], np.take(owners, columns["JOINTS_0"])
    return RiggedHand(
        vertices,
        read_accessor(scene, binary, primitive["indices"]).reshape(-1, 3).astype(np.intp),
        columns["TEXCOORD_0"],
        _weights(assigned, columns["WEIGHTS_0"], (len(vertices), len(names)), bones),
        np.linalg.inv(inverse_binds)[bones, 3, :3],
    )


def read_ogre(path: Path) -> RiggedHand:
    """Read a mesh in LibHand's layout, with the skeleton of the same name beside it."""
    stream, buffers, faces, assignments, count = _open_ogre(path), [], [], [], 0
    while header := stream.read(6):
        chunk, length = struct.unpack("<HI", header)
        if chunk == _MESH:
            stream.read(1)
        elif chunk == _GEOMETRY:
            (count,) = _unpack("<I", stream)
        elif chunk == _BUFFER:
            _, size, _, _ = _unpack("<HHHI", stream)
            buffers.append(np.frombuffer(stream.read(size * count), "<f4").reshape(count, -1))
        elif chunk == _SUBMESH:
            stream.readline()
            _, corners, is_wide = _unpack("<?I?", stream)
            size = 4 if is_wide else 2
            faces.append(np.frombuffer(stream.read(size * corners), f"<u{size}"))
        elif chunk == _ASSIGNMENT:
            assignments.append(_unpack("<IHf", stream))
        else:
            stream.read(length - 6)
    names, joints = _read_skeleton(path.with_suffix(".skeleton"))
    bones = [names.index(name) for name in ("carpals", *np.ravel(_OGRE_BONES))]
    vertex, bone, shares = map(np.array, zip(*assignments, strict=True))
    return RiggedHand(
        buffers[0][:, :3],
        np.concatenate(faces).reshape(-1, 3).astype(np.intp),
        buffers[1][:, 1:3],
        _weights((vertex, bone), shares, (count, len(names)), bones),
        joints[bones],
    )


def _read_skeleton(path: Path) -> tuple[list[str], Array]:
    """Return each bone's name, and where it starts."""
    stream, names, places, parents = _open_ogre(path), [], [], {}
    while header := stream.read(6):
        chunk, length = struct.unpack("<HI", header)
        if chunk == _BONE:
            names.append(stream.readline().decode().strip())  # The length leaves it out.
            places.append(np.frombuffer(stream.read(length - 6)[2:30], "<f4"))
        elif chunk == _PARENT:
            child, parents[child] = _unpack("<HH", stream)
        else:
            break
    joints = []
    for bone, place in enumerate(places):
        point = place[:3]
        while (bone := parents.get(bone, -1)) >= 0:
            point = Rotation.from_quat(places[bone][3:]).as_matrix() @ point + places[bone][:3]
        joints.append(point)
    return names, np.array(joints)


def _open_ogre(path: Path) -> io.BytesIO:
    stream = io.BytesIO(path.read_bytes())
    stream.readline()  # The format's version.
    return stream


def _unpack(layout: str, stream: io.BytesIO) -> tuple[Any, ...]:
    return struct.unpack(layout, stream.read(struct.calcsize(layout)))


def _weights(
    assigned: tuple[Indices, Indices], shares: Array, shape: tuple[int, int], bones: Sequence[int]
) -> Array:
    """Return the weights of `bones`. The first of them takes those of all other bones."""
    weights = np.zeros(shape)
    np.add.at(weights, assigned, shares)
    fingers = weights[:, bones[1:]] / weights.sum(axis=1, keepdims=True).clip(min=1e-6)
    return np.column_stack([1 - fingers.sum(axis=1), fingers])
