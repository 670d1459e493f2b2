"""manifest.json: what a bundle holds, where it came from, and how well it agrees with fp32."""

from __future__ import annotations

from typing import Annotated, Final, Literal

from pydantic import BaseModel, ConfigDict, Field, computed_field

from pvpp.parts import TIPS, Part

FORMAT: Final = "pvpp-bundle"
FORMAT_VERSION = 1

DEMO = "demo"
"""The name of the weights inside the package."""

Precision = Literal["int8", "fp16", "fp32"]
PRECISIONS: tuple[Precision, ...] = ("int8", "fp16", "fp32")

Role = Literal["pressure", "teacher", "palm", "landmarks"]

_Fraction = Annotated[float, Field(ge=0, le=1)]


class _Record(BaseModel):
    model_config = ConfigDict(frozen=True)


class StoredFile(_Record):
    name: Annotated[str, Field(pattern=r"^\w[\w.-]*$")]
    sha256: Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]


class Floor(_Record):
    """The least agreement with the reference that passes."""

    contact_iou: _Fraction = 0.95
    volumetric_iou: _Fraction = 0.90
    peak_f1: _Fraction = 0.95

    def changed(
        self, contact_iou: float | None, volumetric_iou: float | None, peak_f1: float | None
    ) -> Floor:
        """Return this floor with the values that aren't None in the place of its own."""
        given = {"contact_iou": contact_iou, "volumetric_iou": volumetric_iou, "peak_f1": peak_f1}
        return self.model_copy(update={k: v for k, v in given.items() if v is not None})


DEFAULT_FLOOR = Floor()
DISTILLED_FLOOR = Floor(contact_iou=0.55, volumetric_iou=0.5, peak_f1=0.85)
"""For a student against its teacher: another network finds the same presses, not the same edges."""


class Agreement(_Record):
    """How closely a graph follows fp32. A ratio is None if there was nothing to compare."""

    contact_accuracy: _Fraction | None
    contact_iou: _Fraction | None
    volumetric_iou: _Fraction | None
    label_agreement: _Fraction | None
    peak_f1: _Fraction | None
    frames: int
    """The frames that showed a hand."""
    frames_with_contact: int
    """Those on which fp32 saw a finger press."""


class StoredEngine(_Record):
    """An engine that was built ahead of time. It loads only in the `library` that built it."""

    library: str
    architectures: tuple[str, ...]
    file: StoredFile


class StoredGraph(_Record):
    role: Role
    precision: Precision
    targets: tuple[str, ...]
    """The kinds of backend that run it. A runtime passes over those that it doesn't know."""
    file: StoredFile
    probe: StoredFile | None = None
    """What an engine must reproduce. Each graph for TensorRT has one."""
    engines: tuple[StoredEngine, ...] = ()
    agreement: Agreement | None = None
    """On held-back footage, at export. The fp32 reference and the hand models have none."""
    fp32_agreement: Agreement | None = None
    """For a student, whose `agreement` is with its teacher: that with its own fp32 graph."""
    float_layers: tuple[str, ...] = ()
    """The layers that the accuracy gate kept out of INT8."""

    @property
    def label(self) -> str:
        return f"the {self.precision} {self.role} graph"


class Weights(_Record):
    name: str
    sha256: str
    simulated: bool = False
    """Whether all that they know of pressure comes from simulation."""
    teacher: Weights | None = None
    """What they were distilled from."""
    parts: tuple[Part, ...] = TIPS
    """Those of a hand whose contact they were trained to see."""
    contact_from_map: bool = False
    """Whether a finger's contact probability is read from the map, and not from the label head."""
    on_real_hands: str = ""
    """What was measured there, for weights that pvpp ships."""

    @computed_field  # type: ignore[prop-decorator]
    @property
    def notice(self) -> str:
        """What anyone who reads results from these weights should know."""
        notes = [f"Distilled from {self.teacher.name!r}."] if self.teacher else []
        if self.simulated:
            notes.append("Trained on simulation: a demonstration, and no measurement of pressure.")
        return " ".join([*notes, self.on_real_hands]).strip()


class StoredForecaster(_Record):
    name: str
    file: StoredFile


class Calibration(_Record):
    sources: tuple[str, ...]
    calibration_crops: int
    held_back_crops: int


class Manifest(_Record):
    format: Literal["pvpp-bundle"]
    format_version: int
    pvpp_version: str
    weights: Weights
    calibration: Calibration | None
    floor: Floor
    hand_models_licence: StoredFile
    graphs: tuple[StoredGraph, ...]
    forecaster: StoredForecaster | None = None

    def files(self) -> list[StoredFile]:
        files = [self.hand_models_licence, *([self.forecaster.file] if self.forecaster else [])]
        for graph in self.graphs:
            files += filter(None, (graph.file, graph.probe, *(e.file for e in graph.engines)))
        return files
