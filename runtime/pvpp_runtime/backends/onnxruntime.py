"""onnxruntime, for any CPU."""

from collections.abc import Sequence

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from pvpp_runtime.backends.base import CpuBackend, Runner
from pvpp_runtime.backends.cpu import usable_cores
from pvpp_runtime.bundle.signatures import Outputs

_ERRORS_ONLY = 3


class OnnxRuntimeBackend(CpuBackend):
    """With `simulate_int8`, Q/DQ nodes only round, and convolutions stay in float.

    That is how a graph for TensorRT is judged: a CPU's own 8-bit kernels could saturate on it.
    """

    name = "onnxruntime"

    def __init__(self, *, simulate_int8: bool = False) -> None:
        super().__init__(onnxruntime.__version__)
        onnxruntime.disable_telemetry_events()
        self._simulate_int8 = simulate_int8

    def open(self, graph: bytes) -> Runner:
        return _OnnxRuntimeRunner(graph, self._simulate_int8)


class _OnnxRuntimeRunner(Runner):
    def __init__(self, graph: bytes, simulate_int8: bool) -> None:
        options = onnxruntime.SessionOptions()
        options.log_severity_level = _ERRORS_ONLY
        # Left to count them, it pins a thread to every core, even those that aren't ours.
        options.intra_op_num_threads = usable_cores()
        # Our graphs run in turn, and one's idle threads would spin on cores that the next needs.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        options.add_session_config_entry("session.disable_quant_qdq", str(int(simulate_int8)))
        self._session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
        (source,) = self._session.get_inputs()
        super().__init__(tuple(source.shape[1:]), [out.name for out in self._session.get_outputs()])
        self._input = source.name

    def _run(self, batch: NDArray[np.uint8], outputs: Sequence[str]) -> Outputs:
        return dict(zip(outputs, self._session.run(outputs, {self._input: batch}), strict=True))

    def _release(self) -> None:
        del self._session
