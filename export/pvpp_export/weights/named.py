"""Finds the weights that a user names: paper, demo, or a path."""

from dataclasses import replace
from pathlib import Path

from pvpp_export.weights.checkpoint import Checkpoint, load_checkpoint
from pvpp_export.weights.paper import fetch_paper_checkpoint
from pvpp_runtime.bundle.manifest import DEMO
from pvpp_runtime.steps.forecast.model import Forecaster
from pvpp_runtime.storage.npz import MAX_NPZ_BYTES
from pvpp_runtime.text import printable

DEMO_WEIGHTS = Path(__file__).with_name("demo.safetensors")
DEMO_FORECASTER = Path(__file__).with_name("demo-forecaster.npz")

_DEMO_MEASURED = (
    "In photographs of one real typist, it found 20 of 27 touching fingers, "
    "and took 20 of 437 hovering ones for touches."
)


def open_checkpoint(name: str) -> Checkpoint:
    """Raises `CheckpointError` or `DownloadError`. Other weights are never substituted."""
    if name == "paper":
        return load_checkpoint(fetch_paper_checkpoint(), name)
    if name != DEMO:
        return load_checkpoint(Path(name))
    demo = load_checkpoint(DEMO_WEIGHTS, name)
    return replace(demo, weights=demo.weights.model_copy(update={"on_real_hands": _DEMO_MEASURED}))


def read_forecaster(name: str) -> tuple[str, bytes] | None:
    """Return the name and the file of "demo" or a path, or nothing for "none"."""
    if name == "none":
        return None
    with (DEMO_FORECASTER if name == DEMO else Path(name)).open("rb") as file:
        data = file.read(MAX_NPZ_BYTES)
    Forecaster.from_bytes(data, name)
    return printable(Path(name).name), data
