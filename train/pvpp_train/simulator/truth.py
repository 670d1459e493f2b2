"""Puts what is known of a scene into the data set's terms.

There, y runs towards the person and z into the surface, as on a printed page.
"""

from collections.abc import Sequence

import numpy as np

from pvpp.results import FINGERS
from pvpp_bench.data.files import SensorPose, TrueCamera, TrueHand, TrueTouch, Truth
from pvpp_bench.data.force import CELL_MM
from pvpp_runtime.sources import Source
from pvpp_runtime.sources.calibration import camera_record
from pvpp_runtime.surface import Surface
from pvpp_runtime.surface.calibrate import from_corners
from pvpp_runtime.surface.plane import UNIT_SQUARE
from pvpp_train.simulator.camera import Camera
from pvpp_train.simulator.contact import SURFACE_MM, patches
from pvpp_train.simulator.posing import PosedHand
from pvpp_train.simulator.render import Shot
from pvpp_train.simulator.scene import Scene

_TO_PAGE = np.array([1, -1, -1])


def sensor_pose(camera: Camera) -> SensorPose:
    from_cells = np.array([[CELL_MM, 0, CELL_MM / 2], [0, -CELL_MM, -CELL_MM / 2], [0, 0, 1]])
    homography = camera.surface_to_pixels @ from_cells
    corners = np.array([(0, 0, 0), (1, 0, 0), (1, 1, 0), (0, 1, 0)]) * (*SURFACE_MM, 0) * _TO_PAGE
    return SensorPose(
        homography=(homography / homography[2, 2]).tolist(),
        imgpts=(camera.project(corners.astype(float))[:, :2] - 0.5).tolist(),
    )


def true_surface(
    camera: Camera,
    corner_mm: tuple[float, float] = (0, 0),
    size_mm: tuple[float, float] = SURFACE_MM,
) -> Surface:
    """Return what a perfect calibration of a rectangle of the surface would give."""
    corners = UNIT_SQUARE * size_mm + corner_mm
    pixels = camera.project(np.pad(corners, ((0, 0), (0, 1))) * _TO_PAGE)[:, :2]
    record = camera_record(Source.named("simulated"), camera.width, camera.height)
    return from_corners(pixels, record, size_mm)


def true_hands(scene: Scene, shot: Shot) -> list[TrueHand]:
    hands, strokes_before = [], 0
    for motion, hand in zip(scene.motions, shot.hands, strict=True):
        stroke = strokes_before + sum(stroke.start <= shot.seconds for stroke in motion.strokes) - 1
        hands.append(true_hand(hand, scene.camera, first_id=stroke * len(FINGERS)))
        strokes_before += len(motion.strokes)
    return hands


def scene_truth(scene: Scene, frames: Sequence[list[TrueHand]]) -> Truth:
    camera = scene.camera
    return Truth(
        seed=scene.plan.seed,
        scene=scene.number,
        activity=scene.action,
        skin_tone=scene.skin_tone,
        surface=scene.surface,
        camera=TrueCamera(
            matrix=camera.matrix.tolist(),
            rotation=(camera.rotation * _TO_PAGE).tolist(),
            translation_mm=(-camera.rotation @ camera.position).tolist(),
        ),
        frames=list(frames),
    )


def true_hand(hand: PosedHand, camera: Camera, first_id: int = 0) -> TrueHand:
    touches = []
    for patch in patches(hand):
        centre = np.array([*patch.centre, 0])
        (x, y, _), (x_mm, y_mm, _) = camera.project(centre), centre * _TO_PAGE
        touches.append(
            TrueTouch(
                id=first_id + patch.finger,
                finger=FINGERS[patch.finger],
                x=x,
                y=y,
                x_mm=x_mm,
                y_mm=y_mm,
                force_n=patch.force_n,
                area_mm2=patch.area_mm2,
            )
        )
    return TrueHand(
        side=hand.side,
        landmarks=camera.project(hand.landmarks)[:, :2].round(2).tolist(),
        landmarks_mm=(hand.landmarks * _TO_PAGE).round(2).tolist(),
        heights_mm=hand.pads[:, 2].round(2).tolist(),
        touches=touches,
    )
