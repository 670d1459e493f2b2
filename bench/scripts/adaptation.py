"""Measures `pvpp-train adapt` at simulated desks of kinds that the demo weights never saw.

python bench/scripts/adaptation.py FOLDER
pvpp-train adapt FOLDER/DESK/prompts --no-record --checkpoint demo -o FOLDER/DESK/bundle
python bench/scripts/score.py touches FOLDER/DESK/bundle FOLDER/DESK/test
"""

from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from pvpp_runtime.commands.program import Program
from pvpp_train.record import SECONDS, USUAL_ACTIONS
from pvpp_train.simulator.activities import prompted_strokes, working_posture
from pvpp_train.simulator.camera import aimed_camera
from pvpp_train.simulator.desk import Desk
from pvpp_train.simulator.lighting import Lamp, Lighting
from pvpp_train.simulator.motion import Motion
from pvpp_train.simulator.output import write_scene
from pvpp_train.simulator.posing import Rig
from pvpp_train.simulator.scene import CENTRE, Plan, Scene, make_scene
from pvpp_train.simulator.skin import Skin
from pvpp_train.simulator.surfaces import SIDE_MM

SIZE = (960, 540)
PROMPT_FPS = 10  # As many as adapting takes from any camera.
TEST_SCENES = 28


def desks() -> dict[str, Scene]:
    """Each takes a sign of touch away. The nails are varnished, which hides their blanching."""
    camera = aimed_camera(SIZE, np.array([*CENTRE - (0, 50), 20]), span_mm=760)
    scenes = (make_scene(Plan(2000, size=SIZE, setting="wild"), number) for number in (3, 1, 0))
    pegboard, ring_light, black = (
        replace(s, camera=camera, skin=_varnished(s.skin)) for s in scenes
    )
    holes = np.full((SIDE_MM, SIDE_MM, 3), 200, np.uint8)
    for column, row in np.ndindex(50, 50):
        cv2.circle(holes, (16 * column + 8 * (row % 2), 16 * row), 4, (60,) * 3, -1, cv2.LINE_AA)
    sky = Lamp(np.array([0.0, 0, 1]), np.full(3, 0.03), 0.65)
    at_the_lens = Lamp(np.sqrt([0, 0.5, 0.5]), np.full(3, 1.1), 0.08)
    return {
        "pegboard": replace(pegboard, desk=Desk(cv2.GaussianBlur(holes, (0, 0), 1.5))),
        "ring-light": replace(ring_light, lighting=Lighting(sky, (at_the_lens,))),
        "black-table": replace(black, desk=Desk(np.full_like(holes, 14))),
    }


def _varnished(skin: Skin) -> Skin:
    red = np.broadcast_to(np.float32([0.3, 0.01, 0.02]), skin.nail_colours.shape)
    return replace(skin, nail_colours=red, drained=skin.drained * np.float32([1, 0]))


def draw(folder: Path, only: str = "", seed: int = 2002, scenes: int = TEST_SCENES) -> None:
    """Draw a person who follows the prompts, and then taps, types and drags at the same desk."""
    for name, desk in desks().items():
        if only not in ("", name):
            continue
        rng = np.random.default_rng(seed)
        for number, action in enumerate(USUAL_ACTIONS):
            strokes = prompted_strokes(action, SECONDS, CENTRE, np.array([75, 35]), rng)
            motion = Motion(Rig("right", 0.95, 0.5), working_posture(strokes, rng), strokes, rng)
            plan = replace(desk.plan, seconds=SECONDS, weak=True)
            take = replace(desk, plan=plan, number=number, action=action, motions=(motion,))
            write_scene(folder / name / "prompts" / action, take, PROMPT_FPS)
        for number in range(scenes):
            acted = make_scene(Plan(seed, 2.5, SIZE), number)
            take = replace(
                desk, plan=acted.plan, number=number, action=acted.action, motions=acted.motions
            )
            write_scene(folder / name / "test" / f"scene-{number:02}" / take.action, take, 30)


if __name__ == "__main__":
    Program(draw)()
