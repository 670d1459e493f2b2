"""A run's folder: the state to resume from, and the curves."""

from __future__ import annotations

import csv
import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from matplotlib.figure import Figure

from pvpp_runtime.storage.files import PARTIAL, replacing, write_whole
from pvpp_train.errors import TrainingError

Row = dict[str, float]
"""A step, and what was measured at it."""


def describe_row(row: Row) -> str:
    return ", ".join(f"{name.replace('_', ' ')} {value:.4f}" for name, value in row.items())


@dataclass(frozen=True)
class RunFolder:
    path: Path

    @classmethod
    def beside(cls, output: Path) -> RunFolder:
        folder = output.with_suffix(".run")
        folder.mkdir(parents=True, exist_ok=True)
        return cls(folder)

    @property
    def crops(self) -> Path:
        return self.path / "crops.db"

    @property
    def state(self) -> Path:
        return self.path / "state.pt"

    def resume(self, settings: Mapping[str, str]) -> dict[str, Any] | None:
        """Return the saved state, if any. Raises `TrainingError` if it is another run's."""
        if not self.state.exists():
            return None
        remedy = f"remove {self.state} to start again"
        try:
            state: dict[str, Any] = torch.load(self.state, "cpu", weights_only=True)
            changed = [name for name in settings if state["settings"].get(name) != settings[name]]
        except Exception as error:  # A damaged pickle can make the loader raise anything.
            raise TrainingError(f"{self.state} is damaged: {remedy}.") from error
        if changed:
            raise TrainingError(
                f"{self.path} holds an unfinished run with other settings ({', '.join(changed)}). "
                f"Repeat its command to finish it, choose another -o, or {remedy}."
            )
        return state

    def save(self, settings: Mapping[str, str], state: Mapping[str, Any]) -> None:
        # Through memory, since torch reports a full disk as a failed assertion of its own.
        torch.save({**state, "settings": dict(settings)}, file := io.BytesIO())
        write_whole(self.state, file.getvalue())

    def draw(self, history: Sequence[Row]) -> None:
        """Write curves.csv and curves.png."""
        names = list(dict.fromkeys(name for row in history for name in row))
        table = io.StringIO()
        writer = csv.DictWriter(table, names)
        writer.writeheader()
        writer.writerows(history)
        write_whole(self.path / "curves.csv", table.getvalue().encode())
        curves = [name for name in names if name != "step"]
        figure = Figure(figsize=(7, 1.8 * len(curves)), layout="constrained")
        for axes, name in zip(figure.subplots(len(curves), sharex=True), curves, strict=True):
            rows = [row for row in history if name in row]
            axes.plot([row["step"] for row in rows], [row[name] for row in rows], ".-")
            axes.set_title(name.replace("_", " "), loc="left")
            axes.grid(alpha=0.3)
        figure.supxlabel("step")
        with replacing(self.path / "curves.png") as partial:
            figure.savefig(partial)

    def finish(self) -> None:
        """Keep the curves alone: the crops are pictures of someone's hands."""
        litter = self.path.glob(f"{PARTIAL}*")
        for path in (self.crops, self.crops.with_suffix(".lock"), *litter, self.state):
            path.unlink(missing_ok=True)
