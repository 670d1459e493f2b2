"""What a person's hand looks like, and how pressing changes that."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from pvpp_runtime.parts.glb import CHAINS, Array
from pvpp_train.simulator.lighting import GAMMA, Lighting
from pvpp_train.simulator.mesh import HandMesh, unit
from pvpp_train.simulator.posing import PosedHand, squeeze

SKIN_TONES = 6

_TONES = np.array(
    [(236, 198, 180), (222, 176, 150), (198, 148, 116), (166, 116, 86), (126, 86, 62), (88, 60, 46)]
)
_BLOOD = np.array([-0.10, -0.42, -0.36], np.float32)
"""How more blood in the skin changes the logarithm of its colour."""
_WHITE, _NO_GLOSS = np.ones(3, np.float32), np.zeros(1, np.float32)


@dataclass(frozen=True, eq=False)
class Skin:
    """Arrays have a row for each vertex, and colours are linear RGB."""

    colours: Array
    nail_colours: Array
    nail_edge: Array
    """Positive on a nail, about in mm from its edge."""
    creases: Array
    """The phase and the depth of the wrinkles over a joint."""
    drained: Array
    """How the blood in the skin, and under the nail, changes in a full press."""
    shine: float


def _bell(distance: Array, width: float) -> Array:
    return np.exp(-((distance / width) ** 2))


def _ramp(values: Array, start: float, end: float) -> Array:
    return ((values - start) / (end - start)).clip(0, 1)


def random_skin(mesh: HandMesh, tone: int, rng: Generator) -> Skin:
    across, back, up = mesh.on_tip.T
    base = (_TONES[tone - 1] * rng.lognormal(0, 0.05) * rng.lognormal(0, 0.02, 3) / 255) ** GAMMA
    palm = 0.55 * base + 0.45 * np.array([0.62, 0.36, 0.29]) * (base[0] / 0.8) ** 0.3
    upward = np.where(back < 40, _ramp(up, -4, 1.5), _ramp(mesh.normals[:, 2], -0.6, 0))
    colours = palm + upward[:, None] * (base - palm)
    creases = _creases(mesh, rng)
    mottle = rng.normal(0, 1, (len(back), 2))
    for _ in range(4):
        mottle = mesh.smoothing @ mottle
    tip_blood = rng.uniform(-0.1, 0.6) + rng.normal(0, 0.08, 5)[mesh.finger]
    blood = tip_blood * _bell(back, 24) + 1.6 * creases[:, 1] + rng.uniform(0.2, 0.7) * mottle[:, 0]
    colours *= np.exp(blood[:, None] * _BLOOD + 0.2 * mottle[:, 1:])
    if rng.random() < 0.5:
        colours[mesh.vertices[:, 1] < -rng.uniform(25, 140)] = rng.uniform(0.1, 0.8, 3) ** GAMMA

    length, width = rng.uniform(5.6, 7), rng.uniform(4.4, 5.4) * np.array([1.25, 1, 1, 0.95, 0.85])
    extent = np.abs(across / width[mesh.finger]) ** 3 + np.abs((back - length - 0.6) / length) ** 3
    nail_edge = np.minimum(5 * (1 - np.cbrt(extent)), up + 0.5).clip(min=-5)
    bed = 0.5 * palm + 0.5 * np.array([0.66, 0.38, 0.35]) * (base[0] / 0.8) ** 0.35
    nails = bed * np.exp(rng.uniform(-0.3, 0.4) * _BLOOD)
    nails = nails + rng.uniform(0, 0.7) * _bell(back, 2.5)[:, None] * (bed[0] - nails)

    # A press drains the pad, its rim and a band at the nail's end, and floods the nail's root.
    rim = _bell(back - 5, 11) * (1 - 0.4 * _ramp(up, 0, 5))
    in_skin = (0.55 * _bell(back - 20, 6) - 1.35 * rim) * (1.08 - 0.08 * tone)
    in_nail = 1.0 * _bell(back - 11.5, 3.5) - 1.5 * _bell(back - 4, 3.5)
    drained = rng.uniform(0.8, 1.2) * np.column_stack([in_skin, in_nail])
    parts = (part.astype(np.float32) for part in (colours, nails, nail_edge, creases, drained))
    colours, nails, nail_edge, creases, drained = parts
    return Skin(colours, nails, nail_edge, creases, drained, rng.uniform(0.02, 0.09))


def varied_skin(skin: Skin, mesh: HandMesh, rng: Generator) -> Skin:
    """Return `skin` with one of the mesh's textures, and perhaps nail varnish or a glove.

    Many real fingertips hardly change their colour in a light touch, so half of these don't.
    """
    colours, nails, edge, creases = skin.colours, skin.nail_colours, skin.nail_edge, skin.creases
    blanching, dress = max(rng.uniform(-1, 1), 0), rng.random()
    if mesh.textures:
        texture = mesh.textures[rng.integers(len(mesh.textures))].clip(0.2, 2.5)
        colours = colours * texture ** rng.uniform(0.5, 1.1)
        # The texture has nails and wrinkles of its own.
        nails = colours + rng.uniform(0, 0.7) * (nails - colours)
        edge, creases = 0.5 * edge, creases * (1, 0.3)
    plain = np.broadcast_to(rng.uniform(0.1, 0.9, 3) ** GAMMA, colours.shape)
    if dress < 0.04:
        colours, edge, blanching = plain, np.full_like(edge, -5), 0
    elif dress < 0.1:
        nails = plain
    parts = (part.astype(np.float32) for part in (colours, nails, edge, creases))
    colours, nails, edge, creases = parts
    return Skin(colours, nails, edge, creases, float(blanching) * skin.drained, skin.shine)


def _creases(mesh: HandMesh, rng: Generator) -> Array:
    joints = CHAINS[:, :3].ravel()
    offsets = mesh.vertices[:, None] - mesh.joints[joints]
    nearest = np.einsum("vji,vji->vj", offsets, offsets).argmin(axis=1)
    offset = offsets[np.arange(len(nearest)), nearest]
    across, along, up = np.einsum("vi,vij->jv", offset, mesh.axes[joints[nearest]])
    width = np.array([5, 5.5, 3])[nearest % 3]
    depth = (
        _bell(along / width, 1) * _bell(across, 8) * _bell(up, 22) * (0.4 + 0.6 * (nearest % 3 > 0))
    )
    return np.column_stack([rng.uniform(1.7, 2.4) * along, rng.uniform(0.08, 0.22) * depth])


def shade(skin: Skin, hand: PosedHand, lighting: Lighting, eye: Array, bounce: Array) -> Array:
    """Return what `colour` needs at each vertex. `bounce` is the surface's mean colour."""
    normals = hand.normals
    view = unit(eye.astype(np.float32) - hand.vertices)
    facing = np.einsum("vi,vi->v", normals, view).clip(0, 1)
    skyward = (1 + normals[:, 2]) / 2
    # The closer that skin comes to the surface, the less light gets in between them.
    open_air = 1 - 0.8 * (1 - skyward) * np.exp(-hand.vertices[:, 2].clip(min=0) / 2)
    total = sum((lamp.colour for lamp in lighting.lamps), lighting.sky.colour)
    amounts, colours = [skyward, 1 - skyward], [lighting.sky.colour, (0.12 + 0.4 * bounce) * total]
    gloss = np.zeros((len(normals), 1), np.float32)
    for lamp in lighting.lamps:
        direction = lamp.direction.astype(np.float32)
        amounts.append(((normals @ direction + 0.15) / 1.15).clip(min=0))
        colours.append(lamp.colour)
        mirrored = np.einsum("vi,vi->v", normals, unit(view + direction))
        gloss[:, 0] += lamp.colour.mean() * np.exp(18 * (mirrored - 1))
    light = np.column_stack(amounts) @ np.array(colours, np.float32)
    light *= (open_air * (0.62 + 0.38 * facing))[:, None]
    return reflectance(skin, hand, light, gloss)


def reflectance(
    skin: Skin, hand: PosedHand, light: Array = _WHITE, gloss: Array = _NO_GLOSS
) -> Array:
    """Return what `colour` needs at each vertex. By default, that is in even white light."""
    blood = skin.drained * squeeze(hand.forces_n).astype(np.float32)[hand.mesh.finger, None]
    flesh = skin.colours * np.exp(blood[:, :1] * _BLOOD) * light + skin.shine * np.asarray(
        gloss, np.float32
    )
    nails = skin.nail_colours * np.exp(blood[:, 1:] * _BLOOD) * light + 3 * skin.shine * np.square(
        gloss
    )
    encoded = 255 * np.hstack([flesh, nails]) ** np.float32(1 / GAMMA)
    return np.column_stack([encoded, skin.nail_edge, skin.creases])


def colour(shaded: Array) -> Array:
    """Return the RGB of each pixel, from the rows of `shade` blended across its face."""
    flesh, nail, (edge, phase, depth) = shaded[:, :3], shaded[:, 3:6], shaded[:, 6:].T
    lines = 1 - 0.5 * depth * (1 + np.sin(phase)) - 0.13 * _bell(edge, 0.7)
    pixels: Array = (flesh + _ramp(edge, -0.4, 0.4)[:, None] * (nail - flesh)) * lines[:, None]
    return pixels
