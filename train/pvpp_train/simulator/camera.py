"""Where the camera stands, and what its lens and sensor do to the picture."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from pvpp import Box
from pvpp_runtime.parts.glb import Array
from pvpp_train.simulator.mesh import unit
from pvpp_train.simulator.posing import rotation


@dataclass(frozen=True, eq=False)
class Camera:
    width: int
    height: int
    matrix: Array
    rotation: Array
    position: Array
    pixels_per_mm: float
    """At the point that it looks at."""
    blur_pixels: float = 0.7
    noise_levels: float = 2
    exposure_seconds: float = 0.008

    @property
    def projection(self) -> Array:
        return self.matrix @ np.column_stack([self.rotation, -self.rotation @ self.position])

    @property
    def surface_to_pixels(self) -> Array:
        """The homography from x and y on the surface, to pixels as OpenCV counts them."""
        from_first_centre = np.array([[1, 0, -0.5], [0, 1, -0.5], [0, 0, 1]])
        homography: Array = from_first_centre @ self.projection[:, [0, 1, 3]]
        return homography

    def cropped(self, box: Box, side: int) -> "Camera":
        """Return the camera that sees only `box`, stretched to `side` × `side` pixels."""
        across, down = side / box.width, side / box.height
        zoom = np.array([[across, 0, -across * box.x0], [0, down, -down * box.y0], [0, 0, 1]])
        scale = min(across, down)
        return replace(
            self,
            width=side,
            height=side,
            matrix=zoom @ self.matrix,
            pixels_per_mm=scale * self.pixels_per_mm,
            blur_pixels=scale * self.blur_pixels,
        )

    def project(self, points: Array) -> Array:
        """Return x and y in pixels from the frame's corner, and depth in mm."""
        projection = self.projection.astype(np.float32)
        seen: Array = points @ projection[:, :3].T + projection[:, 3]
        seen[..., :2] /= seen[..., 2:].clip(min=1)
        return seen


def aimed_camera(
    size: tuple[int, int],
    target: Array,
    *,
    distance_mm: float = 780,
    elevation_degrees: float = 45,
    bearing_degrees: float = 0,
    roll_degrees: float = 0,
    span_mm: float = 800,
) -> Camera:
    """The defaults are the paper's: 55 cm up, 45° down, facing the person.

    `span_mm` is the width that a 16:9 frame takes in at `target`.
    """
    elevation, bearing, roll = np.radians([elevation_degrees, bearing_degrees, roll_degrees])
    level = np.cos(elevation)
    forward = -np.array([level * np.sin(bearing), level * np.cos(bearing), np.sin(elevation)])
    right = unit(np.cross(forward, (0, 0, 1)))
    turn = rotation((0, 0, 1), roll) @ np.array([right, np.cross(forward, right), forward])
    width, height = size
    scale = min(width, height * 16 / 9) / span_mm
    focal = scale * distance_mm
    matrix = np.array([[focal, 0, width / 2], [0, focal, height / 2], [0, 0, 1]])
    return Camera(width, height, matrix, turn, target - distance_mm * forward, scale)


def random_camera(
    size: tuple[int, int], target: Array, hands: int, rng: Generator, bearing_degrees: float = 0
) -> Camera:
    """Most face the person, as the paper's does. Others look steeply down, from any side.

    With `bearing_degrees`, the first kind stand that far round the table.
    """
    facing = rng.random() < 0.7
    aimed = aimed_camera(
        size,
        target,
        distance_mm=rng.uniform(600, 950),
        elevation_degrees=rng.uniform(38, 60) if facing else rng.uniform(60, 80),
        bearing_degrees=bearing_degrees + (50 if facing else 180) * rng.uniform(-1, 1),
        roll_degrees=rng.normal(0, 3),
        span_mm=rng.uniform(560, 760) + 130 * (hands - 1),
    )
    return replace(
        aimed,
        blur_pixels=rng.uniform(0.55, 1.0) * max(aimed.pixels_per_mm / 1.6, 1),
        noise_levels=rng.uniform(0.7, 4),
        exposure_seconds=rng.uniform(0.003, 0.016),
    )
