"""Keeps what the network said during a tap test, to read it again with another sensitivity."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from pvpp import Contact, Result
from pvpp.paper import BIN_PRESSURE_KPA
from pvpp_runtime.bundle.bins import LOGITS_SIZE, contact_margin
from pvpp_runtime.steps.crop import CroppedFrame
from pvpp_runtime.steps.network import NetworkOutput, read_logits
from pvpp_runtime.steps.peaks import with_peaks
from pvpp_runtime.steps.touches import TouchTracker
from pvpp_runtime.surface import Surface

_KEPT_CELLS = 900  # Those nearest to contact. Five pressing fingers and their rims fit.
_NO_PIXELS = np.zeros((0, 0, 3), np.uint8)
_EMPTY_CELL = -np.arange(len(BIN_PRESSURE_KPA), dtype=np.float32)


@dataclass(frozen=True, eq=False)
class _SparseOutput:
    cells: NDArray[np.uint16]
    values: NDArray[np.float16]
    labels: Contact

    @classmethod
    def of(cls, output: NetworkOutput) -> "_SparseOutput":
        assert output.logits is not None
        cells = np.argpartition(contact_margin(output.logits), -_KEPT_CELLS, None)[-_KEPT_CELLS:]
        values = output.logits.reshape(len(_EMPTY_CELL), -1)[:, cells]
        return cls(cells.astype(np.uint16), (values - values[0]).astype(np.float16), output.contact)

    def logits(self) -> NDArray[np.float32]:
        logits = np.repeat(_EMPTY_CELL[:, None], LOGITS_SIZE**2, axis=1)
        logits[:, self.cells] = self.values
        return logits.reshape(-1, LOGITS_SIZE, LOGITS_SIZE)


class NetworkRecord:
    """A pipeline's observer. It keeps no picture, and about 20 kB for each hand in a frame."""

    def __init__(self, contact_from_map: bool) -> None:
        self._contact_from_map = contact_from_map
        self._frames: list[tuple[CroppedFrame, list[_SparseOutput], Surface | None]] = []

    def __call__(
        self, frame: CroppedFrame, outputs: Sequence[NetworkOutput], surface: Surface | None
    ) -> None:
        bare = replace(frame, crops=tuple(replace(c, pixels=_NO_PIXELS) for c in frame.crops))
        self._frames.append((bare, list(map(_SparseOutput.of, outputs)), surface))

    def replay(self, sensitivity: float, spans_ns: Sequence[range]) -> Iterator[Result]:
        """Yield the results that the frames within `spans_ns` would have had."""
        touches = TouchTracker()
        for frame, kept, surface in self._frames:
            if any(frame.capture_time_ns in span for span in spans_ns):
                outputs = [
                    read_logits(
                        each.logits(), each.labels, crop, self._contact_from_map, sensitivity
                    )
                    for each, crop in zip(kept, frame.crops, strict=True)
                ]
                yield touches.update(with_peaks(frame, outputs, surface, False), surface)
