"""Path-traces a moment with Mitsuba 3, for true contact shadows and bounced light.

Each pixel follows one path. The 16 pixels of any 4×4 block share the directions out between them,
so a box filter over the soft light removes its noise (Keller and Heidrich's interleaved sampling).
Colours are multiplied in afterwards, and stay sharp.
"""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import cv2
import drjit as dr
import mitsuba as mi
import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from pvpp_runtime.parts.glb import Array, Indices
from pvpp_train.errors import TrainingError
from pvpp_train.simulator import skin
from pvpp_train.simulator.desk import Backdrop
from pvpp_train.simulator.lighting import GAMMA, Lamp, to_linear, to_pixels
from pvpp_train.simulator.scene import Moment, Scene

# An older LLVM aborts the process as it compiles the kernel.
if not dr.has_backend(dr.JitBackend.LLVM) or dr.detail.llvm_version() < (19,):
    raise TrainingError(
        "The path tracer needs the library of LLVM 19 or later. Install it (on Debian or Ubuntu, "
        "`apt install libllvm19`), or use --renderer fast."
    )
mi.set_variant("llvm_ad_rgb")
dr.set_thread_count(0)  # Each core has a process of its own.

_BLOCK = 4
_BOUNCES = 2
_HARD_LAMP = 0.045  # The shadows of a lamp with less softness need no filter.
_OFFSET_MM = 0.05
_SCATTER_MM = 1.8
_SCATTERED = np.array([0.65, 0.3, 0.2], np.float32)
"""The share of red, green and blue that travels `_SCATTER_MM` under the skin."""


@dataclass(frozen=True, eq=False)
class _Geometry:
    """All hands as one mesh. The surface is the plane z = 0, and needs none."""

    scene: Any
    faces: Indices
    corners: Any
    normals: Any


@dataclass(frozen=True, eq=False)
class _Hit:
    point: Any
    normal: Any
    on_hand: Any
    is_valid: Any
    face: Any
    uv: Any
    vertex: Any


def path_trace(scene: Scene, backdrop: Backdrop, moment: Moment) -> NDArray[np.uint8]:
    """Return the RGB picture of `moment`, with no motion blur."""
    camera, geometry = scene.camera, _geometry(moment)
    rows = np.concatenate([skin.reflectance(scene.skin, hand) for hand in moment.hands])
    hard, soft, sheen, hits = _trace(scene, geometry, (rows[:, :3] / 255) ** np.float32(GAMMA))
    on_hand = hits[..., 0] >= 0
    face, u, v = hits[on_hand].T
    entries = np.column_stack([1 - u - v, u, v]).ravel(), geometry.faces[face.astype(int)].ravel()
    blend = sparse.csr_array((*entries, 3 * np.arange(len(face) + 1)), (len(face), len(rows)))
    colours = backdrop.pixels.copy()
    colours[on_hand] = skin.colour(blend @ rows).clip(0, 255)

    mask, block = on_hand.astype(np.float32), np.full(_BLOCK, 1 / _BLOCK)
    on_skin = hard + _filtered(soft, mask, block)
    reach = _SCATTER_MM * camera.pixels_per_mm
    bell = np.asarray(cv2.getGaussianKernel(2 * int(2 * reach) + 1, reach), np.float32)
    scattered = _filtered(on_skin, mask, bell)
    on_skin += cv2.transform(scattered - on_skin, np.diag(_SCATTERED))
    light = hard + _filtered(soft, 1 - mask, block)
    if backdrop.is_room is not None:
        sheen[backdrop.is_room & ~on_hand] = 0
        light[backdrop.is_room] = scene.lighting.on_surface
    cv2.copyTo(on_skin, on_hand.view(np.uint8), light)
    linear = to_linear(colours)
    radiance = cv2.add(cv2.multiply(linear, light), cv2.blur(sheen, (_BLOCK, _BLOCK)))
    return to_pixels(radiance)


def _filtered(light: Array, mask: Array, kernel: Array) -> Array:
    """Blur within `mask`, so that no light leaks between a finger and the surface behind it."""
    total = cv2.sepFilter2D(cv2.multiply(light, cv2.merge([mask] * 3)), -1, kernel, kernel)
    share = cv2.sepFilter2D(mask, -1, kernel, kernel, delta=1e-6)
    return np.asarray(cv2.divide(total, cv2.merge([share] * 3)))


@lru_cache(maxsize=1)
def _geometry(moment: Moment) -> _Geometry:
    hands = moment.hands
    firsts = np.cumsum([0, *(len(hand.vertices) for hand in hands)])
    faces = np.concatenate([hand.faces + first for hand, first in zip(hands, firsts, strict=False)])
    mesh = mi.Mesh("hands", int(firsts[-1]), len(faces))
    buffers, corners = mi.traverse(mesh), mi.UInt32(faces.astype(np.uint32).ravel())
    buffers["vertex_positions"] = _floats(np.concatenate([hand.vertices for hand in hands]))
    buffers["faces"] = corners
    buffers.update()
    normals = _floats(np.concatenate([hand.normals for hand in hands]))
    return _Geometry(mi.load_dict({"type": "scene", "hands": mesh}), faces, corners, normals)


def _trace(scene: Scene, geometry: _Geometry, skin_colours: Array) -> list[NDArray[np.float32]]:
    """Return the hard light, the soft light, the sheen, and each pixel's face, u and v."""
    camera, lighting = scene.camera, scene.lighting
    columns, rows = (-(-side // _BLOCK) for side in (camera.width, camera.height))
    # Neighbouring lanes have the same place in their blocks, so that their rays stay together.
    lane = dr.arange(mi.UInt32, columns * rows * _BLOCK**2)
    across, blocks = dr.opaque(mi.UInt32, columns), dr.opaque(mi.UInt32, columns * rows)
    place, block = lane // blocks, lane % blocks
    x, y = block % across * _BLOCK + place % _BLOCK, block // across * _BLOCK + place // _BLOCK
    per_x, per_y, corner = map(_vector, (camera.rotation.T @ np.linalg.inv(camera.matrix)).T)
    view = dr.normalize(per_x * (mi.Float(x) + 0.5) + per_y * (mi.Float(y) + 0.5) + corner)

    hit = first = _intersect(geometry, _vector(camera.position), view, mi.Bool(True))
    sky, desk = _vector(lighting.sky.colour), _vector(scene.desk.reflectance)
    colours, shine = _floats(skin_colours), _number(scene.skin.shine)
    rng = np.random.default_rng(camera.position.view(np.uint64))
    hard, soft, sheen, carried = (mi.Vector3f(start) for start in (0, 0, 0, 1))
    for bounce in range(_BOUNCES):
        for lamp in lighting.lamps:
            towards = _towards(lamp, _sample(place, rng))
            falling = _vector(lamp.colour) * _lit(geometry, hit, towards)
            is_hard = _number(bounce == 0 and lamp.softness < _HARD_LAMP)
            hard += is_hard * falling
            soft += (1 - is_hard) * carried * falling
            if bounce == 0:
                mirrored = dr.maximum(dr.dot(hit.normal, dr.normalize(towards - view)), 0)
                sheen += dr.select(hit.on_hand, 2 * shine * mirrored**22, 0) * falling
        onward = mi.Frame3f(hit.normal).to_world(
            mi.warp.square_to_cosine_hemisphere(_sample(place, rng))
        )
        was_valid, hit = hit.is_valid, _intersect(geometry, hit.point, onward, hit.is_valid)
        soft += dr.select(was_valid & ~hit.is_valid, carried * sky, 0)
        carried *= dr.select(hit.on_hand, dr.gather(mi.Vector3f, colours, hit.vertex), desk)
    # The last hit gets a guess at its light, since what it adds is small.
    soft += dr.select(hit.is_valid, 0.4 * carried * _vector(lighting.on_surface), 0)

    fresnel = 0.04 + 0.96 * (1 - dr.abs(dr.dot(first.normal, view))) ** 5
    sheen += dr.select(first.on_hand, 4 * shine * fresnel, 0) * soft
    if scene.desk.gloss:
        blur = _number(0.03 + 0.15 * (1 - scene.desk.gloss)) * (_sample(place, rng) - 0.5)
        upward = dr.normalize(view * mi.Vector3f(1, 1, -1) + mi.Vector3f(blur.x, 0, blur.y))
        on_desk = first.is_valid & ~first.on_hand
        seen = _intersect(geometry, first.point, upward, on_desk)
        hand = 0.4 * dr.gather(mi.Vector3f, colours, seen.vertex) * _vector(lighting.on_surface)
        strength = dr.select(on_desk, _number(scene.desk.gloss) * fresnel, 0)
        sheen += strength * dr.select(seen.on_hand, hand, sky)

    hits = mi.Vector3f(dr.select(first.on_hand, mi.Float(first.face), -1), first.uv.x, first.uv.y)
    pictures = [dr.empty(mi.Float, 3 * dr.width(lane)) for _ in range(4)]
    for picture, values in zip(pictures, (hard, soft, sheen, hits), strict=True):
        dr.scatter(picture, values, y * across * _BLOCK + x)
    dr.eval(pictures)
    whole = (np.array(picture).reshape(rows * _BLOCK, -1, 3) for picture in pictures)
    return [np.ascontiguousarray(each[: camera.height, : camera.width]) for each in whole]


def _intersect(geometry: _Geometry, origin: Any, direction: Any, active: Any) -> _Hit:
    to_surface = dr.select(direction.z < -1e-4, dr.abs(origin.z / direction.z), 1e5)
    ray = mi.Ray3f(mi.Ray3f(mi.Point3f(origin), direction), to_surface)
    found = geometry.scene.ray_intersect_preliminary(ray, coherent=True, active=active)
    on_hand, uv = active & found.is_valid(), found.prim_uv
    corners = dr.gather(mi.Vector3u, geometry.corners, found.prim_index, on_hand)
    a, b, c = (dr.gather(mi.Vector3f, geometry.normals, corner, on_hand) for corner in corners)
    smooth = dr.normalize(a + uv.x * (b - a) + uv.y * (c - a))
    normal = dr.select(on_hand, smooth, mi.Vector3f(0, 0, 1))
    point = origin + direction * dr.select(on_hand, found.t, to_surface)
    # Smooth normals on flat faces would shade themselves from any nearer.
    point += normal * dr.select(on_hand, 5 * _OFFSET_MM, _OFFSET_MM)
    is_valid = on_hand | (active & (direction.z < -1e-4))
    return _Hit(point, normal, on_hand, is_valid, found.prim_index, uv, corners.x)


def _lit(geometry: _Geometry, hit: _Hit, towards: Any) -> Any:
    """Return how much of a lamp's light falls on `hit`."""
    cosine = dr.dot(hit.normal, towards)
    facing = hit.is_valid & (cosine > 0) & (towards.z > 0)
    blocked = geometry.scene.ray_test(mi.Ray3f(mi.Point3f(hit.point), towards), True, facing)
    return dr.select(facing & ~blocked, cosine, 0)


def _towards(lamp: Lamp, sample: Any) -> Any:
    offset = _number(2 * lamp.softness) * mi.warp.square_to_uniform_disk_concentric(sample)
    return dr.normalize(mi.Frame3f(_vector(lamp.direction)).to_world(mi.Vector3f(*offset, 1)))


def _sample(place: Any, rng: np.random.Generator) -> Any:
    """Return a point in the unit square for each place in a block, from a shifted lattice."""
    steps = np.outer(rng.permutation(_BLOCK**2), (1, 7)) / _BLOCK**2
    return dr.gather(mi.Point2f, _floats((steps + rng.random(2)) % 1), place)


def _floats(values: Array) -> Any:
    return mi.Float(np.ascontiguousarray(values, np.float32).ravel())


def _number(value: float) -> Any:
    """A plain number would be compiled into the kernel, and each scene would need its own."""
    return dr.opaque(mi.Float, float(value))


def _vector(values: Array) -> Any:
    return mi.Vector3f(*map(_number, values.tolist()))
