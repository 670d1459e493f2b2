"""The little of the CUDA driver that pvpp needs: a context, streams, buffers and graphs."""

import ctypes
import math
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import cached_property
from typing import Any

import numpy as np
from cuda.bindings import driver
from numpy.typing import DTypeLike, NDArray

from pvpp import BackendError, DeviceLostError, InvalidFrameError
from pvpp.frame import DeviceImage, Image

_Attribute = driver.CUdevice_attribute

_recording = threading.Lock()  # A context can't be synchronized while one of its streams records.


class CudaError(BackendError):
    """A call to the driver failed."""


def _call(function: Callable[..., Any], *arguments: object) -> Any:
    status, *values = function(*arguments)
    if status == driver.CUresult.CUDA_ERROR_OUT_OF_MEMORY:
        raise CudaError("The GPU is out of memory. Close other programs that use it.")
    if status != driver.CUresult.CUDA_SUCCESS:
        raise CudaError(f"{function.__name__} failed with {status.name}.")
    return values[0] if values else None


@contextmanager
def _current(context: Any) -> Iterator[None]:
    """Push and pop, so that any thread may call, and keeps the context that it had."""
    _call(driver.cuCtxPushCurrent, context)
    try:
        yield
    finally:
        driver.cuCtxPopCurrent()


class Gpu:
    """A GPU, by its primary context: the one that torch, cupy and TensorRT itself use.

    Raises:
        CudaError: there is no driver, or no such GPU.
    """

    def __init__(self, ordinal: int = 0) -> None:
        try:
            _call(driver.cuInit, 0)
        except CudaError as error:
            raise CudaError(f"No NVIDIA GPU can be used: {error}") from error
        except RuntimeError as error:
            raise CudaError("No NVIDIA driver is installed.") from error
        self._device = _call(driver.cuDeviceGet, ordinal)
        self.name = _call(driver.cuDeviceGetName, 256, self._device).split(b"\0")[0].decode()
        major = self._attribute(_Attribute.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)
        minor = self._attribute(_Attribute.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)
        self.architecture = f"sm{major}{minor}"
        # Every Orin, from the Nano to the AGX, has the same name and architecture.
        self.multiprocessors = self._attribute(_Attribute.CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)
        self.bus_bits = self._attribute(_Attribute.CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH)
        self.shares_memory = bool(self._attribute(_Attribute.CU_DEVICE_ATTRIBUTE_INTEGRATED))

    def current(self) -> AbstractContextManager[None]:
        """Direct this thread's CUDA calls to this GPU. Streams and buffers need it."""
        return _current(self._context)

    @property
    def pci_address(self) -> str:
        """NVML counts GPUs in another order than CUDA does, and finds this one by it."""
        address: bytes = _call(driver.cuDeviceGetPCIBusId, 32, self._device)
        return address.split(b"\0")[0].decode()

    @cached_property
    def _context(self) -> Any:
        # Never released: TensorRT keeps state in it for as long as the process lives.
        return _call(driver.cuDevicePrimaryCtxRetain, self._device)

    def _attribute(self, attribute: Any) -> int:
        return int(_call(driver.cuDeviceGetAttribute, attribute, self._device))


class Stream:
    """A queue of work that waits for no other. `owner` destroys it, and its graphs."""

    def __init__(self, owner: ExitStack) -> None:
        self._owner = owner
        flags = int(driver.CUstream_flags.CU_STREAM_NON_BLOCKING)
        self.handle = int(_call(driver.cuStreamCreate, flags))
        owner.callback(driver.cuStreamDestroy, self.handle)

    def synchronize(self) -> None:
        _call(driver.cuStreamSynchronize, self.handle)

    def record(self, enqueue: Callable[[], None]) -> Callable[[], None]:
        """Return a function that queues the work of `enqueue` again, as one CUDA graph."""
        # Thread-local, or the application's CUDA calls on other threads would fail meanwhile.
        mode = driver.CUstreamCaptureMode.CU_STREAM_CAPTURE_MODE_THREAD_LOCAL
        with _recording:
            _call(driver.cuStreamBeginCapture, self.handle, mode)
            try:
                enqueue()
            finally:
                graph = _call(driver.cuStreamEndCapture, self.handle)
                self._owner.callback(driver.cuGraphDestroy, graph)
        executable = _call(driver.cuGraphInstantiate, graph, 0)
        self._owner.callback(driver.cuGraphExecDestroy, executable)
        return lambda: _call(driver.cuGraphLaunch, executable, self.handle)


def allocate(size: int, owner: ExitStack) -> int:
    """Return the address of `size` bytes on the GPU, aligned to 256. `owner` frees them."""
    address = int(_call(driver.cuMemAlloc, max(size, 1)))
    owner.callback(driver.cuMemFree, address)
    return address


class Buffer:
    """An array in pinned memory, `host`, that the GPU knows at `address`. `owner` frees it.

    If it is `mapped`, the two are one and nothing is copied.
    """

    def __init__(
        self, shape: tuple[int, ...], dtype: DTypeLike, owner: ExitStack, *, mapped: bool
    ) -> None:
        size = math.prod(shape) * np.dtype(dtype).itemsize
        self._mapped = mapped
        flags = driver.CU_MEMHOSTALLOC_DEVICEMAP if self._mapped else 0
        self._pinned = int(_call(driver.cuMemHostAlloc, size, flags))
        owner.callback(driver.cuMemFreeHost, self._pinned)
        if self._mapped:
            self.address = int(_call(driver.cuMemHostGetDevicePointer, self._pinned, 0))
        else:
            self.address = allocate(size, owner)
        memory = (ctypes.c_ubyte * size).from_address(self._pinned)
        self.host: NDArray[Any] = np.frombuffer(memoryview(memory), dtype).reshape(shape)

    def upload(self, count: int, stream: Stream) -> None:
        """Queue a copy of the first `count` items to the GPU."""
        if not self._mapped:
            size = self.host[:count].nbytes
            _call(driver.cuMemcpyHtoDAsync, self.address, self._pinned, size, stream.handle)

    def download(self, count: int, stream: Stream) -> None:
        if not self._mapped:
            size = self.host[:count].nbytes
            _call(driver.cuMemcpyDtoHAsync, self._pinned, self.address, size, stream.handle)


def download_image(image: DeviceImage) -> Image:
    """Copy a frame from the GPU, once the work that its owner has queued on it is done."""
    interface = image.array.__cuda_array_interface__
    shape, (pointer, _) = interface["shape"], interface["data"]
    strides = interface.get("strides") or (shape[1] * 3, 3, 1)
    # One copy takes all the bytes that the view spans, whatever its padding or order.
    reaches = [(length - 1) * stride for length, stride in zip(shape, strides, strict=True)]
    before, after = -sum(min(r, 0) for r in reaches), sum(max(r, 0) for r in reaches)
    span = np.empty(before + after + 1, np.uint8)
    try:
        context = _context_of(pointer)
    except (CudaError, RuntimeError) as error:
        raise InvalidFrameError(f"The frame can't be read from the GPU: {error}") from error
    try:
        with context:
            if stream := interface.get("stream"):
                _call(driver.cuStreamSynchronize, stream)
            else:  # torch and pycuda name no stream, even while one is writing the array.
                with _recording:
                    _call(driver.cuCtxSynchronize)
            _call(driver.cuMemcpyDtoH, span.ctypes.data, pointer - before, span.size)
    except CudaError as error:
        if "STREAM_CAPTURE" in str(error):
            raise InvalidFrameError(
                "A frame can't be read from the GPU while your program records a CUDA graph."
            ) from error
        raise DeviceLostError(f"The GPU failed while a frame was read: {error}") from error
    pixels: NDArray[np.uint8] = np.ndarray(shape, np.uint8, span.data, before, strides)
    return Image(np.ascontiguousarray(pixels), image.order)


def _context_of(pointer: int) -> AbstractContextManager[None]:
    """Return the context that owns `pointer`. pycuda makes its own; pooled memory has none."""
    kinds = driver.CUpointer_attribute
    context, ordinal = (
        _call(driver.cuPointerGetAttribute, kind, pointer)
        for kind in (kinds.CU_POINTER_ATTRIBUTE_CONTEXT, kinds.CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL)
    )
    return _current(context) if int(context) else Gpu(ordinal).current()
