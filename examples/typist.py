"""Draws a SIMULATED typist for paper_keyboard.py, who uses two index fingers, as the paper's did.

python examples/typist.py [FOLDER]   # writes typist.mp4 and surface.json; needs pvpp[train]
"""

import argparse
from pathlib import Path

from paper_keyboard import ENTER, KEYS, PHRASE

from pvpp_train.simulator.output import write_video
from pvpp_train.simulator.scene import Scene
from pvpp_train.simulator.truth import true_surface
from pvpp_train.simulator.typist import typing_scene


def typist(phrase: str, words_per_minute: float = 40, seed: int = 0) -> Scene:
    places = {key.character: (key.x, key.y) for key in KEYS}
    taps = [places[character] for character in ENTER + phrase + ENTER]
    return typing_scene(taps, seconds_apart=60 / (5 * words_per_minute), seed=seed)


def write_typist(folder: Path, scene: Scene) -> None:
    write_video(folder / "typist.mp4", [scene], fps=30, total=round(30 * scene.plan.seconds))
    true_surface(scene.camera).save(folder / "surface.json")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?", default=Path("typist"))
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    if (arguments.folder / "surface.json").exists():
        parser.error(f"{arguments.folder} holds a surface.json already. Name a new folder.")
    write_typist(arguments.folder, typist(PHRASE, seed=arguments.seed))
