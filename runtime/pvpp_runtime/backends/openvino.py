"""OpenVINO, the fastest library on x86 CPUs."""

from collections.abc import Sequence

import numpy as np
import openvino
from numpy.typing import NDArray

from pvpp_runtime.backends.base import CpuBackend, Runner
from pvpp_runtime.backends.cpu import allowed_cores, usable_cores
from pvpp_runtime.bundle.signatures import Outputs, join_outputs

_SETTINGS = {
    "PERFORMANCE_HINT": "LATENCY",
    # Left alone, some CPUs compute in bfloat16, and the same bundle gives other results there.
    "INFERENCE_PRECISION_HINT": "f32",
    # Pinned threads would fight over the first cores with those of our other graphs.
    "ENABLE_CPU_PINNING": False,
}


class OpenVinoBackend(CpuBackend):
    name = "openvino"

    def __init__(self) -> None:
        super().__init__(openvino.__version__.split("-")[0])
        self._core = openvino.Core()

    def open(self, graph: bytes) -> Runner:
        return _OpenVinoRunner(self._core, graph)


class _OpenVinoRunner(Runner):
    """Runs a batch item by item: fixed shapes get faster kernels, and one item fills a CPU."""

    def __init__(self, core: openvino.Core, graph: bytes) -> None:
        model = core.read_model(graph)
        _, *dimensions = model.input().partial_shape
        shape = tuple(dimension.get_length() for dimension in dimensions)
        super().__init__(shape, [output.any_name for output in model.outputs])
        model.reshape([1, *shape])
        # It counts the cores that it may run on, but knows nothing of a quota.
        cores = usable_cores()
        settings = _SETTINGS | ({"INFERENCE_NUM_THREADS": cores} if cores < allowed_cores() else {})
        self._request = core.compile_model(model, "CPU", settings).create_infer_request()

    def _run(self, batch: NDArray[np.uint8], outputs: Sequence[str]) -> Outputs:
        return join_outputs([self._run_item(item, outputs) for item in batch])

    def _run_item(self, item: NDArray[np.uint8], outputs: Sequence[str]) -> Outputs:
        shared = self._request.infer(item[None], share_inputs=True, share_outputs=True)
        return {name: shared[name].copy() for name in outputs}

    def _release(self) -> None:
        del self._request
