"""The field cases that a client's frames can reach, through every client."""

import asyncio
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest

import pvpp
from pvpp import Frame
from tests.support import devices, scenes
from tests.support.live import TOKEN
from tests.support.media import encode, png_declaring

pytestmark = pytest.mark.filterwarnings("ignore:Corrupt EXIF", "ignore:Image size")


def python_touches(results):
    return [(t.id, t.finger, t.phase, t.x, t.y) for result in results for t in result.touches]


def program_touches(line):
    done = subprocess.run(
        line,
        env=os.environ | {"PVPP_TOKEN": f"{TOKEN}\n", "LC_ALL": "C.UTF-8"},
        capture_output=True,
        text=True,
    )
    if done.returncode:
        raise pvpp.PvppError(done.stderr)
    rows = (
        said.lower().replace("finger_", "").replace("phase_", "").split()
        for said in done.stdout.splitlines()
    )
    return [(int(id_), finger, phase, float(x), float(y)) for id_, finger, phase, x, y, _ in rows]


@pytest.fixture(params=["local", "blocking", "asyncio", "typescript", "csharp", "cpp"])
def touches(request, demo, guarded):
    """Return a function that streams picture files, and gives each id, finger, phase, x and y."""

    def blocking(paths):
        with pvpp.connect(guarded.address, token=TOKEN) as client:
            return python_touches(client.stream(map(Frame.open, paths)))

    async def awaiting(paths):
        async with pvpp.aio.connect(guarded.address, token=TOKEN) as client:
            return python_touches(
                [result async for result in client.stream(map(Frame.open, paths))]
            )

    in_python = {
        "local": lambda paths: python_touches(demo.stream(map(Frame.open, paths))),
        "blocking": blocking,
        "asyncio": lambda paths: asyncio.run(awaiting(paths)),
    }
    if request.param in in_python:
        return in_python[request.param]
    line = request.getfixturevalue(request.param)(guarded)
    return lambda paths: program_touches([*line, *paths])


@pytest.fixture(scope="module")
def save(tmp_path_factory):
    def save(pictures, kind="JPEG"):
        folder = tmp_path_factory.mktemp("frames")
        for number, pixels in enumerate(pictures):
            (folder / f"{number:03}").write_bytes(encode(pixels, kind, quality=95))
        return sorted(folder.iterdir())

    return save


def phases(touches):
    return [phase for _, _, phase, _, _ in touches if phase != "move"]


def index_tip(scene, hand=0):
    pad = scene.motions[hand].at(scene.plan.seconds / 2).pads[1]
    return scene.camera.project(pad[None])[0, :2]


@pytest.fixture(scope="module")
def album(tmp_path_factory):
    still = [scenes.holding()[5]] * len(devices.PICTURES)
    return devices.write_album(tmp_path_factory.mktemp("album") / "Zoë 手", still)


def test_a_press_holds_still_through_every_kind_of_picture(touches, album):
    heard = touches(album)
    assert (phases(heard), len(heard)) == (["down", "up"], len(album))
    assert np.abs([(x, y) for *_, x, y in heard] - index_tip(scenes.holding_scene())).max() < 6


def test_uncompressed_4k_frames_pass(touches, save):
    paths = save([cv2.resize(scenes.holding()[5], (3840, 2160))], "BMP")
    heard = touches(paths * 3)
    assert phases(heard) == ["down", "up"]
    assert heard[0][3:] == pytest.approx(4 * index_tip(scenes.holding_scene()), abs=24)


def test_huge_and_empty_pictures_are_refused_and_a_tiny_one_has_no_hands(touches, save, tmp_path):
    for data, cause in ((png_declaring(60_000, 60_000), "too large"), (b"", "empty")):
        (tmp_path / "a.png").write_bytes(data)
        with pytest.raises(pvpp.PvppError, match=cause):
            touches([tmp_path / "a.png"])
    assert touches(save([np.zeros((9, 16, 3), np.uint8)])) == []


def test_a_hand_that_vanishes_lifts_its_touch_at_once(touches, save):
    heard = touches(save([*scenes.holding()[:4], *[np.full_like(scenes.holding()[0], 150)] * 6]))
    assert [phase for _, _, phase, _, _ in heard] == ["down", "move", "move", "move", "up"]


@pytest.fixture(scope="module")
def two_hands(save):
    right, left = [scenes.press(-1, 2, (340, -215))], [scenes.press(-1, 2, (260, -215))]
    scene = scenes.scripted(0.2, right, left)
    return save(scenes.pictures(scene)), [index_tip(scene, hand) for hand in (1, 0)]


def test_two_hands_whose_crops_overlap_give_each_touch_once(touches, two_hands):
    paths, tips = two_hands
    downs = [(x, y) for _, _, phase, x, y in touches(paths) if phase == "down"]
    assert np.array(sorted(downs)) == pytest.approx(np.array(sorted(map(tuple, tips))), abs=6)


def test_eight_at_once_each_get_what_they_would_alone(touches, jpegs, demo):
    takes = [jpegs[start : start + 8] for start in range(0, 32, 4)]
    alone = [python_touches(demo.stream(map(Frame.open, paths))) for paths in takes]
    assert len({repr(each) for each in alone}) > 5
    with ThreadPoolExecutor(8) as pool:
        for heard, expected in zip(pool.map(touches, takes), alone, strict=True):
            assert heard == [pytest.approx(touch, abs=1e-3) for touch in expected]
