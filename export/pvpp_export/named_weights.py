"""Finds the checkpoint that a user names: paper, demo, or a path."""

from __future__ import annotations

from pathlib import Path

from pvpp_export.checkpoint import Checkpoint, load_checkpoint
from pvpp_export.paper_weights import fetch_paper_checkpoint
from pvpp_runtime.manifest import DEMO

DEMO_WEIGHTS = Path(__file__).with_name("demo.safetensors")


def open_checkpoint(name: str) -> Checkpoint:
    """Raises `CheckpointError` or `DownloadError`. Other weights are never substituted."""
    if name == "paper":
        return load_checkpoint(fetch_paper_checkpoint(), name)
    return load_checkpoint(DEMO_WEIGHTS, name) if name == DEMO else load_checkpoint(Path(name))
