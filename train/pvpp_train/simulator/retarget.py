"""Puts another maker's hand into the built-in one's rest pose, so that one rig moves them all."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.spatial.transform import Rotation

from pvpp_runtime.parts.glb import CHAINS, Array, SkinnedMesh, read_hand
from pvpp_train.simulator.hand_files import RiggedHand
from pvpp_train.simulator.lighting import GAMMA
from pvpp_train.simulator.mesh import HandMesh, counting, finished_mesh, split_faces, unit

_BONES = [0, *CHAINS[:, :3].ravel()]
_PALM = [0, 1, 4, 7, 10, 13]
_LEAST_VERTICES = 15_000  # Each vertex carries one sample of the texture.
_FINGERTIP_CELL_MM, _CELL_MM = 1.3, 3.0
_TIP_JOINT_DEPTH_MM = 5
_WRIST_MM = -12


def retargeted(hand: RiggedHand, textures: Sequence[NDArray[np.uint8]]) -> HandMesh:
    """Return `hand` ready to pose, with one of `HandMesh.textures` for each RGB picture."""
    while len(hand.vertices) < _LEAST_VERTICES:
        hand = _split(hand)
    mesh = _in_rest_pose(hand)
    colours = np.hstack([_sampled(texture, hand.uvs) for texture in textures])
    mesh, colours = _simplified(mesh, colours)
    return finished_mesh(mesh, np.split(colours, len(textures), axis=1))


def _split(hand: RiggedHand) -> RiggedHand:
    """Cut each face into four."""
    edges, _, quarters = split_faces(hand.faces, len(hand.vertices))
    vertices, uvs, weights = (
        np.concatenate([values, values[edges].mean(axis=1)])
        for values in (hand.vertices, hand.uvs, hand.weights)
    )
    return RiggedHand(vertices, quarters, uvs, weights, hand.joints)


def _sampled(texture: NDArray[np.uint8], uvs: Array) -> Array:
    columns, rows = (uvs % 1 * (np.array(texture.shape[1::-1]) - 1)).round().astype(int).T
    return np.asarray((texture[rows, columns] / 255) ** GAMMA)


def _in_rest_pose(hand: RiggedHand) -> SkinnedMesh:
    own = read_hand()
    goals = own.joints[_BONES]
    theirs, ours = (points[_PALM] - points[_PALM].mean(axis=0) for points in (hand.joints, goals))
    scale = np.linalg.norm(goals[8] - goals[0]) / np.linalg.norm(hand.joints[8] - hand.joints[0])
    turn = scale * Rotation.align_vectors(ours, theirs)[0].as_matrix()
    vertices, starts = (
        (points - hand.joints[0]) @ turn.T for points in (hand.vertices, hand.joints)
    )
    joints, posed = own.joints.copy(), hand.weights[:, :1] * vertices
    for finger, chain in enumerate(CHAINS):
        bones = range(1 + 3 * finger, 4 + 3 * finger)
        last = vertices[hand.weights[:, bones[-1]] > 0.5] - starts[bones[-1]]
        heading = unit(last.mean(axis=0))
        tip = starts[bones[-1]] + heading * ((last @ heading).max() - _TIP_JOINT_DEPTH_MM)
        spans = np.diff([*starts[bones], tip], axis=0)
        joints[chain[0]], swing = starts[bones[0]], Rotation.identity()
        for bone, span, joint, child in zip(bones, spans, chain, chain[1:], strict=False):
            goal = own.joints[child] - own.joints[joint]
            swing = Rotation.align_vectors(goal, swing.apply(span))[0] * swing
            joints[child] = joints[joint] + swing.apply(span)
            posed += hand.weights[:, [bone]] * (
                swing.apply(vertices - starts[bone]) + joints[joint]
            )
    weights = np.zeros((len(posed), len(joints)))
    weights[:, _BONES] = hand.weights
    return SkinnedMesh(posed, hand.faces, weights, joints, own.axes)


def _simplified(mesh: SkinnedMesh, colours: Array) -> tuple[SkinnedMesh, Array]:
    """Merge the vertices in each cell of a grid, which welds the seams, and cut the arm off."""
    on_tip = mesh.weights[:, CHAINS[:, 2]].sum(axis=1) > 0.05
    cells = mesh.vertices // np.where(on_tip, _FINGERTIP_CELL_MM, _CELL_MM)[:, None]
    faces = mesh.faces[(mesh.vertices[mesh.faces, 1] > _WRIST_MM).all(axis=1)]
    used = np.unique(faces)
    keys = np.column_stack([cells, on_tip])[used]
    merged = np.zeros(len(cells), np.intp)
    merged[used] = np.unique(keys, axis=0, return_inverse=True)[1].ravel()
    faces = merged[faces]
    faces = faces[(faces != np.roll(faces, 1, axis=1)).all(axis=1)]
    kept, faces = np.unique(faces, return_inverse=True)
    faces, members = faces.reshape(-1, 3), counting(merged[used], used)[kept]
    mean = sparse.diags_array(1 / members.sum(axis=1)) @ members
    vertices, weights, colours = (
        mean @ values[: mean.shape[1]] for values in (mesh.vertices, mesh.weights, colours)
    )
    neighbours = counting(faces, np.roll(faces, 1, axis=1))
    for step in (0.6, -0.62) * 6:  # Taubin's smoothing, which doesn't shrink the fingers.
        vertices += step * (neighbours @ vertices / neighbours.sum(axis=1)[:, None] - vertices)
    return replace(mesh, vertices=vertices, faces=faces, weights=weights), colours
