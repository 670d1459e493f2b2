"""Stores a graph in a bundle, with its probe and any engine that is built ahead of time."""

from collections.abc import Sequence

from pvpp import BackendError
from pvpp_export.bundle.probes import make_probe
from pvpp_export.bundle.writer import BundleWriter
from pvpp_export.graphs.simulator import Simulator
from pvpp_export.variants import Variant
from pvpp_runtime.backends.tensorrt.builder import build_engine, rtx_architectures
from pvpp_runtime.backends.tensorrt.library import FOR_RTX, Library, find_library
from pvpp_runtime.bundle.manifest import StoredEngine, StoredGraph


class Packer:
    """Raises `BackendError` at once if engines can't be built for `architectures`."""

    def __init__(self, writer: BundleWriter, architectures: Sequence[str] = ()) -> None:
        self._writer = writer
        # People write sm86, sm_86 and SM86.
        self._architectures = tuple(
            dict.fromkeys(a.lower().replace("_", "") for a in architectures)
        )
        self._library = _library_for(self._architectures) if architectures else None

    def pack(self, variant: Variant, *, serves: bool = True) -> StoredGraph:
        """A graph that never `serves`, as the fp32 beside lower precisions, gets no engine."""
        targets = tuple(target.name for target in variant.targets)
        only = targets if len(targets) == 1 else ()
        stem, onnx = "-".join([variant.role, variant.precision, *only]), variant.graph.to_bytes()
        verdict, probe, engines = variant.verdict, None, []
        if any(target.is_gpu for target in variant.targets):
            made = make_probe(variant.graph, variant.fp32, Simulator())
            probe = self._writer.add(f"{stem}-probe.npz", made.to_bytes())
            if serves and self._library:
                engines.append(self._engine(self._library, stem, onnx))
        return StoredGraph(
            role=variant.role,
            precision=variant.precision,
            targets=targets,
            file=self._writer.add(f"{stem}.onnx", onnx),
            probe=probe,
            engines=tuple(engines),
            agreement=verdict.agreement if verdict else None,
            fp32_agreement=verdict.fp32_agreement if verdict else None,
            float_layers=verdict.float_layers if verdict else (),
        )

    def _engine(self, library: Library, stem: str, onnx: bytes) -> StoredEngine:
        label = f"{stem} for {', '.join(self._architectures)}"
        built = build_engine(library, onnx, label, architectures=self._architectures)
        file = self._writer.add(f"{stem}.engine", built.engine)
        return StoredEngine(library=library.version, architectures=self._architectures, file=file)


def _library_for(architectures: Sequence[str]) -> Library:
    try:
        library = find_library(FOR_RTX)
    except BackendError as error:
        raise BackendError(f"{error} --gpu needs it: `pip install tensorrt-rtx`.") from error
    known = rtx_architectures(library)
    if unknown := [name for name in architectures if name not in known]:
        raise BackendError(
            f"TensorRT for RTX can't build for {unknown[0]}, only for {', '.join(known)}. For a "
            "Jetson or any other GPU, leave out --gpu and run pvpp-build on the device."
        )
    return library
