"""Writes scenes as labelled recordings, as training crops, or as a video."""

import json
import shutil
from collections.abc import Iterable
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import RootModel

from pvpp.frame import Image
from pvpp_bench.data.files import TRUTH_NAME, DatasetError
from pvpp_runtime.commands.terminal import track
from pvpp_runtime.commands.writers import open_writer
from pvpp_runtime.storage.files import PARTIAL, names_in, write_whole
from pvpp_runtime.storage.json_files import JsonFormat
from pvpp_train.cores import on_every_core
from pvpp_train.examples import Example
from pvpp_train.simulator import truth
from pvpp_train.simulator.contact import sensor_kpa
from pvpp_train.simulator.crops import draw_crops
from pvpp_train.simulator.render import film
from pvpp_train.simulator.scene import Plan, Scene, make_scene
from pvpp_train.store import SIMULATED, Store
from pvpp_train.writer import RecordingWriter

_SETTINGS_NAME = "simulation.json"
_SETTINGS = JsonFormat(
    RootModel[dict[str, Any]], "record of settings", DatasetError, "Name a new folder.", 2**16
)


def write_scenes(folder: Path, plan: Plan, count: int, fps: float) -> None:
    """Write the first `count` scenes of `plan`, on every core, but for those already there."""
    settings, record = (
        json.dumps({**asdict(_portable(plan)), "fps": fps}).encode(),
        folder / _SETTINGS_NAME,
    )
    names = names_in(folder)
    if all(name.startswith(".") for name in names):
        write_whole(record, settings)
    elif _SETTINGS_NAME not in names or _read_settings(record) != json.loads(settings):
        raise DatasetError(
            f"{folder} holds other files, or scenes with other settings. Name a new folder."
        )
    missing = [number for number in range(count) if not _scene_folder(folder, number).exists()]
    written = on_every_core(_write_numbered, [(folder, plan, fps, number) for number in missing])
    for _ in track(written, "Drawing scenes", len(missing)):
        pass


def write_crops(path: Path, plan: Plan, count: int) -> None:
    """Add crops of the first `count` scenes of `plan` to a store, but for those already there."""
    store, settings = Store(path), _portable(plan)
    stored = set(store.parts())
    missing = {
        number: part
        for number in range(count)
        if (part := f"{SIMULATED}{number} of {settings}") not in stored
    }
    drawn = on_every_core(_crops_of_numbered, [(plan, number) for number in missing])
    for part, crops in zip(
        missing.values(), track(drawn, "Drawing scenes", len(missing)), strict=True
    ):
        store.ensure(part, crops.copy)


def write_scene(folder: Path, scene: Scene, fps: float) -> None:
    """Write `scene` as the recording `folder`."""
    weak, frames = scene.plan.weak, []
    writer = RecordingWriter(folder, None if weak else truth.sensor_pose(scene.camera))
    for shot in film(scene, fps):
        pressure = None if weak else sensor_kpa(shot.hands)
        writer.add(Image(shot.pixels, "rgb"), shot.seconds, pressure)
        frames.append(truth.true_hands(scene, shot))
    (folder / TRUTH_NAME).write_text(truth.scene_truth(scene, frames).model_dump_json())
    writer.save()


def write_video(path: Path, scenes: Iterable[Scene], fps: float, total: int) -> None:
    """Write the pictures of `scenes`, one after another and without labels."""
    shots = (shot for scene in scenes for shot in film(scene, fps))
    with open_writer(path, one_frame=False) as write:
        for number, shot in enumerate(track(shots, "Drawing frames", total)):
            write(np.ascontiguousarray(shot.pixels[..., ::-1]), round(number / fps * 1e9))


def _portable(plan: Plan) -> Plan:
    """Return `plan` as it is stored: with no path, so that the folders can move."""
    return replace(plan, assets=tuple(Path(folder).name for folder in plan.assets))


def _read_settings(path: Path) -> Any:
    """A setting that the file doesn't name has its default."""
    return json.loads(json.dumps(asdict(Plan()))) | _SETTINGS.read(path).root


def _crops_of_numbered(plan: Plan, number: int) -> list[Example]:
    return list(draw_crops(make_scene(plan, number)))


def _scene_folder(folder: Path, number: int) -> Path:
    return folder / f"scene-{number:05}"


def _write_numbered(folder: Path, plan: Plan, fps: float, number: int) -> None:
    scene, final = make_scene(plan, number), _scene_folder(folder, number)
    unfinished = final.with_name(f"{PARTIAL}{final.name}")
    shutil.rmtree(unfinished, ignore_errors=True)
    write_scene(unfinished / scene.action, scene, fps)
    unfinished.rename(final)
