"""Reads a bundle: the folder that `pvpp-export` writes, and all that a device needs."""

from __future__ import annotations

import hashlib
import json
import os
from dataclasses import dataclass
from pathlib import Path

from pydantic import ValidationError

from pvpp import BackendError, BundleError
from pvpp_runtime.manifest import (
    FORMAT_VERSION,
    PRECISIONS,
    Header,
    Manifest,
    Role,
    StoredFile,
    StoredGraph,
    Target,
)

DEFAULT_BUNDLE = Path("pvpp-bundle")
MANIFEST_NAME = "manifest.json"

_MAX_MANIFEST_BYTES = 2**20
_REMEDY = "Copy the whole bundle again, or export it again."


@dataclass(frozen=True)
class Bundle:
    folder: Path
    manifest: Manifest

    @classmethod
    def open(cls, folder: str | os.PathLike[str]) -> Bundle:
        """Read the manifest. Raises `BundleError` if it is missing, damaged or too new."""
        path = Path(folder) / MANIFEST_NAME
        if not path.is_file():
            raise BundleError(
                f"There is no bundle at {folder}: {MANIFEST_NAME} is missing. "
                "Make one with pvpp-export, or name your bundle's folder."
            )
        try:
            if path.stat().st_size > _MAX_MANIFEST_BYTES:
                raise ValueError("it is over 1 MiB")
            content = json.loads(path.read_bytes())
            if (version := Header.model_validate(content).format_version) > FORMAT_VERSION:
                raise BundleError(
                    f"{folder} has bundle format {version}, and this pvpp reads up to "
                    f"{FORMAT_VERSION}. Upgrade pvpp."
                )
            return cls(Path(folder), Manifest.model_validate(content))
        except ValidationError as error:
            fault = error.errors()[0]
            where = ".".join(map(str, fault["loc"]))
            raise BundleError(f"{path} is damaged: {where}: {fault['msg']}. {_REMEDY}") from error
        except (OSError, ValueError, RecursionError) as error:
            raise BundleError(f"{path} can't be read: {error}. {_REMEDY}") from error

    def read(self, file: StoredFile) -> bytes:
        """Return a file's content. Raises `BundleError` unless it has its checksum."""
        path = self.folder / file.name
        try:
            data = path.read_bytes()
        except OSError as error:
            raise BundleError(f"{path} can't be read: {error.strerror}. {_REMEDY}") from error
        if hashlib.sha256(data).hexdigest() != file.sha256:
            raise BundleError(f"{path} is damaged: its checksum is wrong. {_REMEDY}")
        return data

    def reference(self, target: Target) -> StoredGraph:
        """Return what agreement is with: the fp32 network, or a distilled one's teacher."""
        return self.graph(
            "teacher" if self.manifest.weights.teacher else "pressure", target, "fp32"
        )

    def graphs(self, role: Role, target: Target) -> list[StoredGraph]:
        """Return the graphs that do `role` on `target`, the lowest precision first."""
        graphs = [g for g in self.manifest.graphs if g.role == role and target in g.targets]
        if not graphs:
            raise BundleError(f"{self.folder} has no {role} graph for {target}. {_REMEDY}")
        return sorted(graphs, key=lambda graph: PRECISIONS.index(graph.precision))

    def graph(self, role: Role, target: Target, precision: str | None = None) -> StoredGraph:
        """Return the graph in `precision`, or else in the lowest."""
        graphs = self.graphs(role, target)
        for graph in graphs:
            if precision in (None, graph.precision):
                return graph
        held = ", ".join(graph.precision for graph in graphs)
        remedy = f"Export it with --{precision}." if precision in PRECISIONS else "Choose one."
        raise BackendError(f"{self.folder} has no {precision!r} graph, only {held}. {remedy}")
