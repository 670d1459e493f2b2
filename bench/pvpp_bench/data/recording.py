"""Finds recordings in a folder, and reads their frames."""

import logging
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from pvpp import Frame, InvalidFrameError
from pvpp_bench.data import files, pressurevision
from pvpp_bench.data.actions import NO_LABEL, PRESSING, Label, label_of_action
from pvpp_bench.data.files import DatasetError, Meta, Truth
from pvpp_bench.data.force import read_force_kpa
from pvpp_runtime.steps.decode import decode

_log = logging.getLogger(__name__)

_LEFT_OUT = ("calibration", *pressurevision.LEFT_OUT)
_SPLIT_NAMES = {
    split: re.compile(f"(?<![a-z])({words})(set|data|split)?s?(?![a-z])")
    for split, words in {"test": "test|testing", "validation": "val|valid|validation"}.items()
}


@dataclass(frozen=True)
class Recording:
    """One camera's view of one action. It holds nothing large, as a data set has thousands."""

    folder: Path
    camera: str
    is_weak: bool

    @property
    def is_simulated(self) -> bool:
        return (self.folder / files.TRUTH_NAME).exists()

    @property
    def fingerprint(self) -> str:
        """Changes if the recording is moved, added to, or made again."""
        return repr((self, _meta_path(self.folder).stat().st_mtime_ns))

    def meta(self) -> Meta:
        return _read_meta(self.folder)

    def truth(self) -> Truth | None:
        return files.TRUTH.read(self.folder / files.TRUTH_NAME) if self.is_simulated else None

    def prompted_label(self) -> Label | None:
        """Return the label in the folder's name. Only a simulated sensor's truth can do without."""
        if _meta_path(self.folder).name == pressurevision.METADATA_NAME:
            return NO_LABEL  # Its actions are too varied for their names to say which fingers.
        label = label_of_action(self.folder.name)
        if label is None and (self.is_weak or not self.is_simulated):
            raise DatasetError(
                f"The name of {self.folder} gives no label. It must hold no-contact, or start "
                f"with one of: {', '.join(PRESSING)}."
            )
        return label

    def frames(self, every: int = 1) -> Iterator[Frame]:
        meta = self.meta()
        for number in range(0, meta.num_frames, every):
            path = files.picture_path(self.folder, self.camera, number)
            time_ns = round((meta.timesteps[number] - meta.timesteps[0]) * 1e9)
            try:
                yield Frame(decode(Frame.open(path)), time_ns)
            except InvalidFrameError as error:
                raise DatasetError(f"{path}: {error}") from error

    def pressure_kpa(self, number: int) -> NDArray[np.float32]:
        pickled, png = (files.force_path(self.folder, number, end) for end in (".pkl", ".png"))
        return read_force_kpa(png if png.exists() else pickled)


def holds_recordings(folder: Path) -> bool:
    return next(_recording_folders(folder), None) is not None


def find_recordings(folder: Path) -> list[Recording]:
    """Return the recordings at any depth under `folder`. Raises `DatasetError` if there's none."""
    recordings = []
    for found, _ in _recording_folders(folder):
        meta = _read_meta(found)
        recordings += [Recording(found, camera, meta.is_weak) for camera in meta.camera_ids]
    if not recordings:
        problem = "holds no recording" if folder.is_dir() else "isn't a folder"
        raise DatasetError(
            f"{folder} {problem}. Labelled footage is a folder from `pvpp-train record` or "
            "`pvpp-train simulate`, or ContactLabelDB or PressureVisionDB."
        )
    return recordings


def find_splits(folder: Path) -> tuple[list[Recording], list[Recording]]:
    """Return the recordings under `folder` to train on, and those of its validation split.

    A split is a folder inside it whose name says so, such as data_sensel_val. A test split is in
    neither. Raises `DatasetError` if that leaves nothing to train on.
    """
    splits: dict[str, list[Recording]] = {"train": [], "validation": [], "test": []}
    walked = dict(_recording_folders(folder))
    for recording in find_recordings(folder):
        words = re.sub("(?<=[a-z])(?=[A-Z])", " ", str(walked[recording.folder].parent)).lower()
        split = next((name for name, said in _SPLIT_NAMES.items() if said.search(words)), "train")
        splits[split].append(recording)
    training, validation, test = splits.values()
    if not training:
        raise DatasetError(
            f"{folder} holds only test or validation splits. To train on one all the same, name "
            "its own folder."
        )
    if validation or test:
        _log.info(
            "%s: %d recordings of its test split and %d of its validation split aren't trained on.",
            *(folder, len(test), len(validation)),
        )
    return training, validation


def _meta_path(folder: Path) -> Path:
    ours = folder / files.META_NAME
    return ours if ours.exists() else folder / pressurevision.METADATA_NAME


def _read_meta(folder: Path) -> Meta:
    path = _meta_path(folder)
    return files.META.read(path) if path.name == files.META_NAME else pressurevision.read_meta(path)


def _recording_folders(root: Path) -> Iterator[tuple[Path, Path]]:
    """Yield each one's real path, and the way to it from `root`, which may go through links."""
    visited = set()
    for parent, children, _ in os.walk(root, followlinks=True):
        folder = Path(parent).resolve()
        is_recording = (
            any(c.startswith("camera_") for c in children) and _meta_path(folder).exists()
        )
        seen = folder in visited
        visited.add(folder)
        shown = (name for name in children if not name.startswith((".", "__MACOSX")))
        children[:] = [] if is_recording or seen else sorted(shown)
        if is_recording and not seen and not any(n in folder.name.casefold() for n in _LEFT_OUT):
            yield folder, Path(parent).relative_to(root)
