"""The path tracer, the wide world, and crops that are drawn directly."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

from pvpp_train.errors import TrainingError
from pvpp_train.simulator.assets import load_assets
from pvpp_train.simulator.camera import aimed_camera
from pvpp_train.simulator.crops import draw_crops
from pvpp_train.simulator.desk import Desk
from pvpp_train.simulator.lighting import GAMMA, Lamp, Lighting
from pvpp_train.simulator.render import film
from pvpp_train.simulator.scene import Plan, Projector, make_scene
from pvpp_train.simulator.wide import wide_camera
from pvpp_train.store import Store
from tests.support import scenes, shared
from tests.support.commands import run

UP = np.array([0.0, 0, 1])
WHITE = np.ones(3)
SLANT = np.array([np.sqrt(0.5), 0, np.sqrt(0.5)])


@pytest.fixture(params=["fast", "path"])
def renderer(request):
    if request.param == "path":
        try:
            import pvpp_train.simulator.tracer  # noqa: F401
        except TrainingError as error:
            pytest.skip(str(error))
    return request.param


def photographed(renderer, height_mm, lighting, **changes):
    """Return the index pad's place, and what gives the linear light at a point of a grey desk."""
    stroke = scenes.Stroke((1,), -1, 1, (scenes.INDEX_AT,), 0 if height_mm else 3, height_mm or 9)
    scene = scenes.scripted(0.01, [stroke])
    camera = aimed_camera((320, 240), np.array([*scenes.INDEX_AT, 0]), span_mm=200)
    scene = replace(
        scene,
        plan=replace(scene.plan, renderer=renderer),
        camera=replace(camera, noise_levels=0),
        desk=Desk(np.full_like(scene.desk.painting, 180)),
        lighting=lighting,
        **changes,
    )
    (shot,) = film(scene, 30)

    def light_at(x, y):
        pixel = camera.project(np.array([x, y, 0.0]))[:2] - 0.5
        return (cv2.getRectSubPix(shot.pixels, (3, 3), pixel.tolist()).mean() / 180) ** GAMMA

    return shot.hands[0].pads[1], light_at


def test_a_shadow_falls_where_geometry_says_and_open_desk_gets_the_cosine(renderer):
    lighting = Lighting(Lamp(UP, 0.1 * WHITE, 0.65), (Lamp(SLANT, WHITE, 0.02),))
    (x, y, height_mm), light_at = photographed(renderer, 20, lighting)
    assert light_at(x - height_mm - 7, y) < 0.25  # Under a lamp at 45°, as far aside as it is high.
    assert light_at(x, y + 60) == pytest.approx(0.1 + np.sqrt(0.5), abs=0.04)


def test_in_diffuse_light_only_a_finger_that_touches_has_a_contact_shadow(renderer):
    overcast, darkest = Lighting(Lamp(UP, WHITE, 0.65), ()), []
    for height_mm in (0, 15):
        (x, y, _), light_at = photographed(renderer, height_mm, overcast)
        darkest.append(min(light_at(x, y + ahead) for ahead in range(4, 14)))
    assert darkest[0] < darkest[1] - 0.1


def test_a_projector_gives_its_share_of_the_light(renderer):
    halves = np.zeros((800, 800, 3), np.uint8)
    halves[:, 400:] = 255  # From x = 300 mm on.
    overcast = Lighting(Lamp(UP, WHITE, 0.65), ())
    (_, y, _), light_at = photographed(renderer, 20, overcast, projector=Projector(halves, 0.4))
    assert light_at(270, y + 70) == pytest.approx(0.6, abs=0.06)
    assert light_at(330, y + 70) == pytest.approx(0.6 + 2 * 0.4, abs=0.08)


def test_a_crops_map_label_fingertips_and_heights_agree(renderer):
    plan, touches = Plan(8, 2, activity="press", hands=1, setting="wide", renderer=renderer), 0
    for crop in draw_crops(make_scene(plan, 0)):
        pressed = (np.argwhere(crop.bins)[:, ::-1] + 0.5) / len(crop.bins)
        assert bool(len(pressed)) == crop.label[:5].any()
        for tip in crop.fingertips[crop.label[:5] == 1]:
            assert np.linalg.norm(pressed - tip, axis=1).min() < 0.08
            touches += 1
        for column, row in (crop.fingertips * 112).astype(int).clip(0, 111):
            assert crop.heights[row, column]
    assert touches


def test_the_wide_world_has_cameras_from_15_degrees_to_overhead_on_every_side():
    rng = np.random.default_rng(0)
    x, y, z = np.array([wide_camera((640, 360), 0 * UP, 1, rng).position for _ in range(400)]).T
    elevations = np.degrees(np.arctan2(z, np.hypot(x, y)))
    assert 15 <= elevations.min() < 16
    assert elevations.max() > 88
    assert np.histogram(np.arctan2(x, y), 8, (-np.pi, np.pi))[0].min() > 5


def test_other_makers_hands_take_the_built_in_ones_shape_and_reach_the_surface():
    folders = (str(shared.data("assets")),)
    own, *others = load_assets(folders).hands
    assert [len(hand.textures) for hand in others] == [2, 1]
    for hand in others:
        assert np.linalg.norm(hand.joints - own.joints, axis=1).max() < 35
        stroke = scenes.press(-1, 1)
        posture = scenes.working_posture([stroke], rng := np.random.default_rng(1))
        posed = scenes.Motion(scenes.Rig("right", 1, 0, hand), posture, [stroke], rng).at(0)
        lowest = posed.vertices[posed.vertices[:, 2].argmin()]
        assert lowest[2] == 0
        assert np.linalg.norm(lowest - posed.landmarks[8]) < 25
        on_top = (hand.on_tip[:, 1] < 15) & (hand.on_tip[:, 2] > 3) & (hand.finger > 0)
        assert hand.normals[on_top, 2].mean() > 0.3  # Its faces point outwards.


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (["notes.txt"], "holds no JPEG"),
        (["hand.gltf"], "no skin texture"),
        (["hand.mesh", "hand_texture.png"], "isn't a right hand"),
        (["desk.JPG"], "desk.JPG"),
    ],
)
def test_a_folder_of_assets_that_cannot_be_used_is_named(tmp_path, files, message):
    for name in files:
        png = cv2.imencode(".png", np.zeros((4, 4, 3), np.uint8))[1].tobytes()
        (tmp_path / name).write_bytes(png if name.endswith("png") else b"rubbish")
    with pytest.raises(TrainingError, match=message):
        load_assets((str(tmp_path),)).random_picture(np.random.default_rng(0))


def test_crops_are_added_to_a_file_once_and_train_beside_real_negatives(tmp_path):
    crops, output = tmp_path / "crops.db", tmp_path / "out.safetensors"
    for count in (1, 2):
        run("pvpp-train", "simulate", crops, "--scenes", count, "--size", "640x360")
    assert len(Store(crops).ids(Store(crops).parts())) == 16
    options = "--steps 2 --batch 4 --windows --optimizer muon --height-weight 1 --every 90"
    arguments = "--checkpoint", "demo", "--no-touch", "sample", *options.split()
    done = run("pvpp-train", "fit", crops, *arguments, "--augmentation", "strong", "-o", output)
    assert "17 crops with a map" in done.stderr
    assert "height loss" in done.stderr
    assert "peak loss" in done.stderr  # As the checkpoint had.
