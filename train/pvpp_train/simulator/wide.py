"""The wide world: the hands, cameras and lights that real desks have, beyond the paper's."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from pvpp_runtime.parts.glb import Array
from pvpp_train.simulator import activities
from pvpp_train.simulator.camera import Camera, aimed_camera
from pvpp_train.simulator.lighting import Lamp, Lighting, lamp_direction, random_tint
from pvpp_train.simulator.motion import Posture, Stroke
from pvpp_train.simulator.posing import rotation


def log_uniform(low: float, high: float, rng: Generator) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def lighter_strokes(strokes: Sequence[Stroke], rng: Generator) -> list[Stroke]:
    """Return `strokes` with less force, higher hovers, and sometimes fingers that rest."""
    resting = rng.choice([0, 0.25, 0.5], p=[0.25, 0.35, 0.4])
    changed = []
    for stroke in strokes:
        others = (f for f in range(5) if f not in stroke.fingers and rng.random() < resting)
        changed.append(
            replace(
                stroke,
                fingers=(*stroke.fingers, *others),
                force_n=stroke.force_n and max(stroke.force_n * log_uniform(0.1, 1, rng), 0.3),
                hover_mm=log_uniform(2.5, 20, rng),
            )
        )
    return changed


def wide_posture(strokes: Sequence[Stroke], rng: Generator) -> Posture:
    """Return the paper's posture, a typist's curled hand, or a flat one."""
    posture, kind = activities.working_posture(strokes, rng), rng.random()
    if kind < 0.25 or posture.free[1:].any():
        return posture
    if kind < 0.82:
        curl = rng.uniform((0.05, 0.45, 0.1), (0.6, 1.25, 0.6))
        bends = curl + rng.normal(0, 0.11, (5, 3))
        bends[4] *= rng.uniform(0.6, 0.9)  # The shortest finger has to reach.
        pitch, roll = rng.uniform(0, 0.5), rng.normal(0.07, 0.1)
    else:
        bends, pitch, roll = rng.uniform(0, 0.15, (5, 3)), rng.uniform(-0.03, 0.12), -0.05
    bends[0] = posture.bends[0]
    turn = rotation((0, 0, 1), rng.normal(0.22, 0.28)) @ rotation((1, 0, 0), pitch)
    turn = turn @ rotation((0, 1, 0), roll)
    # Curled fingers lie side by side, and the thumb comes in beside them.
    gathered = np.array([rng.uniform(0, 0.4), 0.04, 0, -0.06, -0.08])
    spreads = posture.spreads + (kind < 0.82) * rng.random() * (gathered - posture.spreads)
    return replace(posture, turn=turn, bends=bends, spreads=spreads, restlessness=0.08)


def wide_camera(size: tuple[int, int], target: Array, hands: int, rng: Generator) -> Camera:
    """From 15° up to straight down. One behind the hand is high enough to see over it."""
    facing = rng.random() < 0.6
    bearing = rng.normal(0, 25) if facing else rng.uniform(-180, 180)
    lowest = float(np.interp(abs(bearing), (70, 130), (15, 42)))
    aimed = aimed_camera(
        size,
        target,
        distance_mm=log_uniform(330, 950, rng),
        elevation_degrees=lowest + (89.5 - lowest) * rng.random() ** (2.2 if facing else 1),
        bearing_degrees=bearing,
        roll_degrees=rng.normal(0, 3),
        span_mm=rng.uniform(480, 900) + 130 * (hands - 1),
    )
    return replace(
        aimed,
        blur_pixels=log_uniform(0.5, 1.1, rng) * max(aimed.pixels_per_mm / 1.6, 1),
        noise_levels=log_uniform(0.5, 4, rng),
        exposure_seconds=rng.uniform(0.003, 0.016),
    )


def wide_lighting(reflectance: float, rng: Generator) -> Lighting:
    """From one hard lamp in a dark room to an overcast sky, exposed roughly for `reflectance`."""
    exposure = log_uniform(0.6, 1.7, rng) * (0.3 / reflectance) ** rng.uniform(0.1, 0.7)
    brightness = exposure * random_tint((0.11, 0.03), rng)
    sky_share = rng.uniform(0.6, 0.97) if rng.random() < 0.2 else log_uniform(0.03, 0.5, rng)
    lamps = []
    for share in (1 - sky_share) * rng.dirichlet((5, 1.2)[: rng.integers(1, 3)]):
        lean, bearing = 1.25 * rng.random() ** 1.4, rng.uniform(0, 2 * np.pi)
        direction = lamp_direction(lean, bearing)
        colour = share * brightness * random_tint((0.1, 0.02), rng) / direction[2] ** 0.6
        lamps.append(Lamp(direction, colour, log_uniform(0.01, 0.35, rng)))
    sky = sky_share * brightness * random_tint((0.17, 0.03), rng)
    return Lighting(Lamp(np.array([0.0, 0, 1]), sky, 0.65), tuple(lamps))
