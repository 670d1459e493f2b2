"""Each file of ours that a person may edit or copy."""

import json
import shutil
from pathlib import Path

import cv2
import pytest

from pvpp import PvppError
from pvpp_bench.data import find_recordings
from pvpp_runtime.bundle import Bundle
from pvpp_runtime.surface import Surface
from pvpp_train.simulator.output import write_scene
from tests.support import scenes
from tests.support.editing import HARMLESS, MISTAKES


@pytest.fixture(scope="module")
def originals(toy_bundle, tmp_path_factory):
    folder, scene = tmp_path_factory.mktemp("originals"), scenes.scripted(0.1, [scenes.press(0, 1)])
    shutil.copy(toy_bundle / "manifest.json", folder)
    scenes.surface_of(scene.camera).save(folder / "surface.json")
    write_scene(folder, scene, 20)
    return folder


READERS = {
    "manifest.json": lambda folder: Bundle.open(folder).manifest,
    "surface.json": lambda folder: Surface.open(folder / "surface.json"),
    "meta.json": lambda folder: find_recordings(folder)[0].meta(),
    "truth.json": lambda folder: find_recordings(folder)[0].truth(),
}


@pytest.fixture(params=READERS)
def path(request, originals, tmp_path):
    return shutil.copytree(originals, tmp_path / "Zoë's 手 - Copy") / request.param


@pytest.mark.parametrize("editor", HARMLESS)
def test_saved_by_any_editor_it_is_the_same(path, originals, editor):
    path.write_bytes(HARMLESS[editor](path.read_text()))
    assert READERS[path.name](path.parent) == READERS[path.name](originals)


@pytest.mark.parametrize("cause", MISTAKES)
def test_a_mistake_names_the_file_and_the_cause(path, cause):
    path.write_bytes(MISTAKES[cause](path.read_text()))
    with pytest.raises(PvppError, match=f"{path.name}.*{cause}"):
        READERS[path.name](path.parent)


def test_a_decimal_comma_is_named_and_never_guessed(originals, tmp_path):
    content = json.loads((originals / "surface.json").read_text()) | {"width_mm": "400,5"}
    (tmp_path / "surface.json").write_text(json.dumps(content))
    with pytest.raises(PvppError, match=r"width_mm: .*number"):
        Surface.open(tmp_path / "surface.json")


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ({"Sensitivty": 0.7}, "should be 'sensitivity'"),
        ({"sensitivity": 70}, "sensitivity: .*less than or equal to 1"),
        ({"offset_mm": 3}, "offset_mm"),
        ({"view": "AAAA"}, "view"),
    ],
)
def test_a_tuning_that_is_mistyped_is_named(originals, tmp_path, typed, cause):
    content = json.loads((originals / "surface.json").read_text()) | typed
    (tmp_path / "surface.json").write_text(json.dumps(content))
    with pytest.raises(PvppError, match=cause):
        Surface.open(tmp_path / "surface.json")


def test_a_sensors_frame_that_an_editor_saved_in_8_bits_is_refused(originals, tmp_path):
    (recording,) = find_recordings(shutil.copytree(originals, tmp_path / "copy"))
    path = recording.folder / "force/00000.png"
    cv2.imwrite(str(path), cv2.imread(str(path), cv2.IMREAD_GRAYSCALE))
    with pytest.raises(PvppError, match="16-bit"):
        recording.pressure_kpa(0)


@pytest.mark.parametrize("name", [*READERS, "with-forecaster/manifest.json"])
def test_a_file_that_an_earlier_release_stored_opens_whole(name, tmp_path):
    path = shutil.copytree(Path(__file__).with_name("stored"), tmp_path / "stored") / name
    path.with_name("camera_0").mkdir()
    read = READERS[path.name](path.parent).model_dump(mode="json", exclude_unset=True)
    assert read == json.loads(path.read_text())
