"""More hands and pictures for the wide world, from folders that the user names."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from pvpp import Frame, InvalidFrameError
from pvpp_runtime.steps.decode import decode
from pvpp_train.errors import TrainingError
from pvpp_train.simulator.hand_files import read_gltf, read_ogre
from pvpp_train.simulator.mesh import HandMesh, hand_mesh
from pvpp_train.simulator.retarget import retargeted

_HAND_FORMATS = {".gltf": (read_gltf, "*baseColor.png"), ".mesh": (read_ogre, "*texture.png")}


@dataclass(frozen=True, eq=False)
class Assets:
    hands: list[HandMesh]
    albums: list[list[Path]]
    """The JPEGs of each folder. A small album is drawn from as often as a large one."""

    def random_picture(self, rng: Generator) -> NDArray[np.uint8] | None:
        if not self.albums:
            return None
        album = self.albums[rng.integers(len(self.albums))]
        return _read_picture(album[rng.integers(len(album))])


@cache
def load_assets(folders: tuple[str, ...]) -> Assets:
    """Return the built-in hand, and the hands and JPEGs at any depth in `folders`."""
    hands, albums = [hand_mesh()], []
    for folder in folders:
        files = sorted(Path(folder).rglob("*"))
        meshes = [path for path in files if path.suffix in _HAND_FORMATS]
        pictures = [path for path in files if path.suffix.lower() in (".jpg", ".jpeg")]
        if not meshes and not pictures:
            raise TrainingError(f"{folder} holds no JPEG, and no hand in a .gltf or .mesh file.")
        hands += map(_read_hand, meshes)
        albums += [pictures] if pictures else []
    return Assets(hands, albums)


def _read_hand(path: Path) -> HandMesh:
    read, pattern = _HAND_FORMATS[path.suffix]
    textures = [_read_picture(each) for each in sorted(path.parent.glob(pattern))]
    if not textures:
        raise TrainingError(f"{path} has no skin texture, {pattern}, beside it.")
    try:
        return retargeted(read(path), textures)
    except Exception as error:  # Another layout can fail at any step.
        raise TrainingError(
            f"{path} isn't a right hand in the layout of Godot XR Tools or LibHand ({error!r})."
        ) from error


def _read_picture(path: Path) -> NDArray[np.uint8]:
    try:
        return decode(Frame.encoded(path.read_bytes())).pixels
    except InvalidFrameError as error:
        raise TrainingError(f"{path}: {error}") from error
