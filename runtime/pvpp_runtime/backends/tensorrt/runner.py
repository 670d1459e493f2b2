"""Runs one engine. Its buffers, contexts and CUDA graphs are all made when it is loaded."""

import logging
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pvpp import BackendError, DeviceLostError
from pvpp_runtime.backends.base import Runner, UnusableEngineError
from pvpp_runtime.backends.cuda import Buffer, CudaError, Gpu, Stream, allocate
from pvpp_runtime.backends.tensorrt.builder import BATCH_SIZES
from pvpp_runtime.backends.tensorrt.library import Library, lacks_memory
from pvpp_runtime.bundle.signatures import Outputs, join_outputs

_log = logging.getLogger(__name__)

_DTYPES = {"FLOAT": np.float32, "UINT8": np.uint8}


class EngineRunner(Runner):
    def __init__(self, library: Library, gpu: Gpu, plan: bytes) -> None:
        self._library = library
        self._gpu = gpu
        self._failure: str | None = None
        self._owner = ExitStack()
        self._objects: list[Any] = []
        self._launches: dict[int, Callable[[], None]] = {}
        with gpu.current():
            try:
                self._load(plan)
            except BaseException:
                self._free()
                raise

    def _load(self, plan: bytes) -> None:
        trt = self._library.trt
        self._library.take_errors()  # Those so far would pass for this engine's.
        runtime = self._keep(trt.Runtime(self._library.logger))
        if (engine := self._keep(runtime.deserialize_cuda_engine(plan))) is None:
            if lacks_memory(reason := self._library.take_errors()):
                raise BackendError(f"The GPU is out of memory. Close other programs. {reason}")
            raise UnusableEngineError(f"TensorRT can't load it: {reason}")
        self._stream = Stream(self._owner)
        self._buffers: dict[str, Buffer] = {}
        for name in map(engine.get_tensor_name, range(engine.num_io_tensors)):
            shape = (max(BATCH_SIZES), *tuple(engine.get_tensor_shape(name))[1:])
            dtype = _DTYPES[engine.get_tensor_dtype(name).name]
            # The engine itself reads the logits, and a Jetson's GPU doesn't cache mapped memory.
            mapped = self._gpu.shares_memory and name != "logits"
            self._buffers[name] = Buffer(shape, dtype, self._owner, mapped=mapped)
            if engine.get_tensor_mode(name) == trt.TensorIOMode.INPUT:
                self._input = name
        outputs = [name for name in self._buffers if name != self._input]
        super().__init__(self._buffers[self._input].host.shape[1:], outputs)
        # TensorRT for RTX refuses to allocate for an engine that is to be recorded.
        by_us = trt.ExecutionContextAllocationStrategy.USER_MANAGED
        for profile, size in enumerate(BATCH_SIZES):
            context = self._keep(engine.create_execution_context(by_us))
            self._bind(context, profile, size, engine.device_memory_size_v2)
            self._launches[size] = self._record(context)

    def _bind(self, context: Any, profile: int, size: int, scratch_bytes: int) -> None:
        """A CUDA graph fixes its context's shapes, so each batch size has a context of its own."""
        with suppress(RuntimeError):  # The first of these calls fails by raising.
            if (
                context is not None
                and context.set_optimization_profile_async(profile, self._stream.handle)
                and context.set_input_shape(self._input, (size, *self.item_shape))
                and all(context.set_tensor_address(n, b.address) for n, b in self._buffers.items())
            ):
                context.set_device_memory(allocate(scratch_bytes, self._owner), scratch_bytes)
                return
        reason = self._library.take_errors()
        raise BackendError(f"TensorRT can't prepare the engine. Is memory short? {reason}")

    def _record(self, context: Any) -> Callable[[], None]:
        stream, errors = self._stream, self._library.take_errors

        def enqueue() -> None:
            if not context.execute_async_v3(stream.handle):
                raise BackendError(f"TensorRT can't run the engine: {errors()}")

        # The first run sets up state, which can't be done while recording.
        enqueue()
        stream.synchronize()
        try:
            return stream.record(enqueue)
        except BackendError as error:
            _log.warning("Running without a CUDA graph, which is slower. %s", error)
            return enqueue

    def _run(self, batch: NDArray[np.uint8], outputs: Sequence[str]) -> Outputs:
        if self._failure is None:
            try:
                with self._gpu.current():
                    most = max(BATCH_SIZES)
                    starts = range(0, len(batch), most)
                    return join_outputs(
                        [self._run_part(batch[i : i + most], outputs) for i in starts]
                    )
            except BackendError as error:
                # After most CUDA errors the context stays broken, and its buffers are stale.
                self._failure = f"The GPU failed, and this process must be restarted: {error}"
        raise DeviceLostError(self._failure)

    def _run_part(self, batch: NDArray[np.uint8], outputs: Sequence[str]) -> Outputs:
        count, source = len(batch), self._buffers[self._input]
        source.host[:count] = batch
        source.upload(count, self._stream)
        self._launches[count]()
        for name in outputs:
            self._buffers[name].download(count, self._stream)
        self._stream.synchronize()
        return {name: self._buffers[name].host[:count].copy() for name in outputs}

    def _release(self) -> None:
        with ExitStack() as stack:
            with suppress(CudaError):  # A broken context may refuse even this.
                stack.enter_context(self._gpu.current())
            self._free()

    def _keep(self, value: Any) -> Any:
        self._objects.append(value)
        return value

    def _free(self) -> None:
        """TensorRT wants contexts to go before their engine, and that before its runtime."""
        self._launches.clear()
        while self._objects:
            self._objects.pop()
        self._owner.close()
