"""The self-check: synthetic pictures, and the output that an engine must give for them."""

from __future__ import annotations

import io
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from pvpp import BundleError
from pvpp_runtime.bundle.bins import bins_from_logits
from pvpp_runtime.bundle.manifest import StoredGraph
from pvpp_runtime.bundle.reader import Bundle
from pvpp_runtime.bundle.signatures import Outputs, join_outputs
from pvpp_runtime.storage.npz import read_arrays

_MIN_SAME_BINS = 0.98  # Of the pixels that aren't empty.
_NEGLIGIBLE = 0.05  # In a lesser output, such as a probability that is alike for both pictures.


class Runnable(Protocol):
    """A loaded graph, from any backend."""

    item_shape: tuple[int, ...]

    def run(self, batch: NDArray[np.uint8]) -> Outputs: ...


@dataclass(frozen=True, eq=False)
class Probe:
    """Two `pictures`, their float outputs with the main one first, and the error allowed."""

    pictures: NDArray[np.uint8]
    expected: Outputs
    tolerance: float

    @classmethod
    def of(cls, bundle: Bundle, graph: StoredGraph) -> Probe:
        """Raises `BundleError` if the bundle has none for `graph`, or a damaged one."""
        if not graph.probe:
            raise BundleError(f"{bundle.folder} has no probe for {graph.label}. Export it again.")
        try:
            arrays = read_arrays(bundle.read(graph.probe))
            pictures, tolerance = arrays.pop("pictures"), float(arrays.pop("tolerance"))
        except (KeyError, TypeError, ValueError) as error:
            raise bundle.damaged(graph.probe, f"it is no probe ({error})") from error
        return cls(pictures, arrays, tolerance)

    def to_bytes(self) -> bytes:
        arrays: dict[str, Any] = {"pictures": self.pictures, "tolerance": self.tolerance}
        arrays.update(self.expected)
        np.savez_compressed(buffer := io.BytesIO(), **arrays)
        return buffer.getvalue()

    def fault(self, runner: Runnable) -> str | None:
        """Say how `runner` is wrong, in a batch of two or of one, or return None if it isn't."""
        if self.pictures.shape[1:] != runner.item_shape:
            return "it takes pictures of another size"
        together = runner.run(self.pictures)
        return self._fault(together) or self._fault(run_singly(runner, self.pictures))

    def _fault(self, outputs: Outputs) -> str | None:
        for index, (name, expected) in enumerate(self.expected.items()):
            if name not in outputs or outputs[name].shape != expected.shape:
                return f"{name} is missing, or has another shape"
            if not np.isfinite(outputs[name]).all():
                return f"{name} holds NaN or infinity"
            matters = index == 0 or np.abs(outputs[name] - expected).mean() > _NEGLIGIBLE
            if matters and (error := relative_error(outputs[name], expected)) > self.tolerance:
                return f"{name} is off by {error:.1%}, where {self.tolerance:.1%} is allowed"
        if "bins" in outputs:
            bins = outputs["bins"]
            wanted = np.stack([bins_from_logits(logits) for logits in outputs["logits"]])
            if np.sum(bins != wanted) > (1 - _MIN_SAME_BINS) * np.count_nonzero(bins | wanted):
                return "its bins don't follow from its logits"
        return None


def run_singly(runner: Runnable, pictures: NDArray[np.uint8]) -> Outputs:
    return join_outputs([runner.run(picture[None]) for picture in pictures])


def relative_error(actual: NDArray[Any], expected: NDArray[Any]) -> float:
    """Return the error over the part of `expected` that tells its pictures apart.

    So an output that ignores its input, such as an empty map, scores at least 1.
    """
    telling = expected - expected.mean(axis=0)
    return float(np.linalg.norm(actual - expected) / max(float(np.linalg.norm(telling)), 1e-12))
