"""Opens a bundle, finds its graphs, and checks each file as it is read."""

from __future__ import annotations

import hashlib
import os
import stat
from dataclasses import dataclass
from pathlib import Path

from pvpp import BackendError, BundleError
from pvpp_runtime.bundle.manifest import (
    FORMAT_VERSION,
    PRECISIONS,
    Manifest,
    Role,
    StoredFile,
    StoredGraph,
)
from pvpp_runtime.storage.json_files import JsonFormat

DEFAULT_BUNDLE = Path("pvpp-bundle")
MANIFEST_NAME = "manifest.json"

_DEMO_BUNDLE = Path("pvpp-demo/bundle")  # Where `make demo` leaves its own.
_MAX_FILE_BYTES = 2**31  # ONNX's own limit.
_REMEDY = "Copy the whole bundle again, or export it again."
_MANIFEST = JsonFormat(Manifest, "manifest", BundleError, _REMEDY, 2**20, FORMAT_VERSION)


@dataclass(frozen=True)
class Bundle:
    folder: Path
    manifest: Manifest

    @classmethod
    def open(cls, folder: str | os.PathLike[str]) -> Bundle:
        """Read the manifest. Raises `BundleError` if it is missing, damaged or too new."""
        if not is_bundle(folder):
            nearby = next(filter(is_bundle, (Path(folder, "bundle"), _DEMO_BUNDLE)), None)
            remedy = f"such as {nearby}" if nearby else "or make one with pvpp-export"
            raise BundleError(
                f"There is no bundle at {folder}: {MANIFEST_NAME} is missing. "
                f"Name a bundle's folder, {remedy}."
            )
        return cls(Path(folder), _MANIFEST.read(Path(folder, MANIFEST_NAME)))

    def read(self, file: StoredFile) -> bytes:
        """Return a file's content. Raises `BundleError` unless it has its checksum."""
        path = self.folder / file.name
        try:
            status = path.stat()
            if not stat.S_ISREG(status.st_mode) or status.st_size > _MAX_FILE_BYTES:
                raise self.damaged(file, "it is no plain file of up to 2 GiB")
            data = path.read_bytes()
        except OSError as error:
            raise BundleError(f"{path} can't be read: {error.strerror}. {_REMEDY}") from error
        if hashlib.sha256(data).hexdigest() != file.sha256:
            raise self.damaged(file, "its checksum is wrong")
        return data

    def damaged(self, file: StoredFile, cause: str) -> BundleError:
        return BundleError(f"{self.folder / file.name} is damaged: {cause}. {_REMEDY}")

    def reference(self, target: str) -> StoredGraph:
        """Return what agreement is with: the fp32 network, or a distilled one's teacher."""
        return self.graph(
            "teacher" if self.manifest.weights.teacher else "pressure", target, "fp32"
        )

    def graphs(self, role: Role, target: str) -> list[StoredGraph]:
        """Return the graphs that do `role` on `target`, the lowest precision first."""
        graphs = [g for g in self.manifest.graphs if g.role == role and target in g.targets]
        if not graphs:
            raise BundleError(
                f"{self.folder} has no {role} graph for {target}. Export it with "
                f"--target {target}, or choose another --backend."
            )
        return sorted(graphs, key=lambda graph: PRECISIONS.index(graph.precision))

    def graph(self, role: Role, target: str, precision: str | None = None) -> StoredGraph:
        """Return the graph in `precision`, or else in the lowest."""
        graphs = self.graphs(role, target)
        for graph in graphs:
            if precision in (None, graph.precision):
                return graph
        held = ", ".join(graph.precision for graph in graphs)
        remedy = f"Export it with --{precision}." if precision in PRECISIONS else "Choose one."
        raise BackendError(f"{self.folder} has no {precision!r} graph, only {held}. {remedy}")


def is_bundle(folder: str | os.PathLike[str]) -> bool:
    # `Path.is_file` raises for a name that is too long, as a URL's can be.
    return os.path.isfile(Path(folder, MANIFEST_NAME))  # noqa: PTH113
