"""A stand-in for TensorRT on the stand-in driver. An "engine" is its graph, run by onnxruntime.

Its classes hold just what pvpp uses, and a test checks each against NVIDIA's real bindings.
Run as a module, it starts a command on the stand-in, with no CPU backend to be had:

    python -m tests.support.standin_tensorrt serve BUNDLE
"""

import enum
import os
import signal
import sys
import time
from dataclasses import dataclass, field
from importlib.machinery import ModuleSpec
from types import SimpleNamespace

import numpy as np
import pytest
from cuda.bindings import driver

from pvpp import _commands
from pvpp_runtime.backends.onnxruntime import OnnxRuntimeBackend
from tests.support.standin_cuda import StandInCuda, Status

__version__ = "10.3.0"

BuilderFlag = enum.Enum("BuilderFlag", "TF32")
DataType = enum.Enum("DataType", "FLOAT UINT8")
ExecutionContextAllocationStrategy = enum.Enum("ExecutionContextAllocationStrategy", "USER_MANAGED")
MemoryPoolType = enum.Enum("MemoryPoolType", "WORKSPACE")
NetworkDefinitionCreationFlag = enum.IntEnum("NetworkDefinitionCreationFlag", {"STRONGLY_TYPED": 5})
TensorIOMode = enum.Enum("TensorIOMode", "INPUT OUTPUT")


@dataclass
class Device:
    """What a test can set and see."""

    cuda: StandInCuda
    builds: list = field(default_factory=list)
    loads: int = 0
    destroyed: list = field(default_factory=list)
    build_error: str | None = None
    build_warning: str = ""
    load_error: str | None = None
    refuses_timings: bool = False
    refuses_profiles: bool = False
    build_seconds: float = 0
    can_record: bool = True
    miscompile: object = lambda graph: graph
    before_run: object = lambda graph, batch: batch
    after_run: object = lambda graph, outputs: outputs


_device: Device
_simulator = OnnxRuntimeBackend(simulate_int8=True)


def install(patch, **gpu):
    """Put the stand-ins in the place of the real modules, for as long as `patch` lasts."""
    global _device
    _device = Device(StandInCuda(**gpu))
    for name, function in _device.cuda.functions().items():
        patch.setattr(driver, name, function)
    module = type(sys)("tensorrt")
    vars(module).update(globals(), __spec__=ModuleSpec("tensorrt", None))
    patch.setitem(sys.modules, "tensorrt", module)
    serve = [sys.executable, "-m", "tests.support.standin_tensorrt", "serve"]
    patch.setattr("pvpp_bench.speed.server_process._COMMAND", serve)
    return _device


def _needs_context():
    assert _device.cuda.contexts, "no CUDA context is current"


class ILogger:
    Severity = enum.IntEnum("Severity", "INTERNAL_ERROR ERROR WARNING")


class IProgressMonitor:
    pass


class IOptimizationProfile:
    def set_shape(self, input, min, opt, max):
        assert min == opt == max
        self._size = opt[0]


class ITimingCache:
    def __init__(self, content):
        self._content = content

    def serialize(self):
        return memoryview(self._content + b"+")


class IBuilderConfig:
    __slots__ = ("_cache", "_profiles", "_tf32", "_workspace", "progress_monitor")

    def __init__(self):
        self._profiles, self._tf32, self._workspace = [], True, None

    def clear_flag(self, flag):
        self._tf32 = False

    def set_memory_pool_limit(self, pool, pool_size):
        self._workspace = pool_size

    def add_optimization_profile(self, profile):
        self._profiles.append(profile._size)

    def create_timing_cache(self, serialized_timing_cache):
        return ITimingCache(serialized_timing_cache)

    def set_timing_cache(self, cache, ignore_mismatch):
        self._cache = cache
        return not (cache._content and _device.refuses_timings)


class ITensor:
    __slots__ = ("name", "shape")


class INetworkDefinition:
    def get_input(self, index):
        tensor = ITensor()
        tensor.name, tensor.shape = "input", (-1, *_simulator.open(self._graph).item_shape)
        return tensor


class OnnxParser:
    def __init__(self, network, logger):
        self._network = network

    def parse(self, model):
        self._network._graph = model
        return True

    num_errors = 0

    def get_error(self, index):
        raise IndexError(index)


class Builder:
    def __init__(self, logger):
        _needs_context()
        self._logger = logger

    def create_network(self, flags):
        assert flags == 1 << NetworkDefinitionCreationFlag.STRONGLY_TYPED
        return INetworkDefinition()

    def create_builder_config(self):
        return IBuilderConfig()

    def create_optimization_profile(self):
        return IOptimizationProfile()

    def build_serialized_network(self, network, config):
        seen = {"tf32": config._tf32, "timings": config._cache._content}
        _device.builds.append(SimpleNamespace(workspace=config._workspace, **seen))
        config.progress_monitor.phase_start("Timing tactics", None, 2)
        time.sleep(_device.build_seconds)
        if not config.progress_monitor.step_complete("Timing tactics", 0):
            return None
        config.progress_monitor.phase_finish("Timing tactics")
        self._logger.log(ILogger.Severity.WARNING, _device.build_warning)
        if _device.build_error:
            self._logger.log(ILogger.Severity.ERROR, _device.build_error)
            return None
        graph = _device.miscompile(network._graph)
        return memoryview(_header() + bytes(config._profiles) + graph + b"end")


def _header():
    return f"{sys.modules['tensorrt'].__version__} {_device.cuda.name}\n".encode()


class _Object:
    def __del__(self):
        _device.destroyed.append((type(self).__name__, bool(_device.cuda.contexts)))


class Runtime(_Object):
    def __init__(self, logger):
        _needs_context()
        self._logger = logger

    def deserialize_cuda_engine(self, serialized_engine):
        plan = serialized_engine
        assert plan.startswith(_header()), "TensorRT may crash on a foreign engine"
        assert plan.endswith(b"end"), "TensorRT may crash on an engine that is cut short"
        if _device.load_error:
            self._logger.log(ILogger.Severity.ERROR, _device.load_error)
            return None
        _device.loads += 1
        plan = plan.removeprefix(_header())
        return ICudaEngine(list(plan[:2]), plan[2:-3])


class ICudaEngine(_Object):
    def __init__(self, profiles, graph):
        self._profiles, self._graph, self._runner = profiles, graph, _simulator.open(graph)
        blank = np.zeros((1, *self._runner.item_shape), np.uint8)
        self._examples = {"input": blank, **self._runner.run(blank)}

    @property
    def num_io_tensors(self):
        return len(self._examples)

    def get_tensor_name(self, index):
        return list(self._examples)[index]

    def get_tensor_shape(self, name):
        return (-1, *self._examples[name].shape[1:])

    def get_tensor_dtype(self, name):
        return {"float32": DataType.FLOAT, "uint8": DataType.UINT8}[self._examples[name].dtype.name]

    def get_tensor_mode(self, name):
        return TensorIOMode.INPUT if name == "input" else TensorIOMode.OUTPUT

    device_memory_size_v2 = 4096

    def create_execution_context(self, strategy):
        _needs_context()
        return IExecutionContext(self._profiles, self._graph, self._runner, self._examples)


class IExecutionContext(_Object):
    def __init__(self, profiles, graph, runner, examples):
        self._profiles, self._graph, self._runner, self._examples = (
            profiles,
            graph,
            runner,
            examples,
        )
        self._profile, self._addresses, self._has_run = 0, {}, False

    def set_optimization_profile_async(self, profile_index, stream_handle):
        if _device.refuses_profiles:
            raise RuntimeError("Error in set optimization profile async.")
        self._profile = profile_index
        return True

    def set_device_memory(self, memory, size):
        self._scratch = memory

    def set_input_shape(self, name, shape):
        self._size = shape[0]
        return self._size == self._profiles[self._profile]

    def set_tensor_address(self, name, memory):
        self._addresses[name] = memory
        return True

    def execute_async_v3(self, stream_handle):
        _needs_context()
        cuda, graph, runner, size = _device.cuda, self._graph, self._runner, self._size
        if cuda.is_recording(stream_handle) and not (self._has_run and _device.can_record):
            return False
        self._has_run = True
        cuda.view(self._scratch, ICudaEngine.device_memory_size_v2, "device")
        arrays = {
            name: cuda.view(self._addresses[name], size * example.nbytes, "device", "mapped")
            .view(example.dtype)
            .reshape(size, *example.shape[1:])
            for name, example in self._examples.items()
        }

        def work():
            outputs = runner.run(_device.before_run(graph, arrays["input"]))
            for name, values in _device.after_run(graph, outputs).items():
                arrays[name][:] = values

        cuda.enqueue(stream_handle, work)
        return True


if __name__ == "__main__":
    install(pytest.MonkeyPatch()).build_seconds = float(os.environ.get("BUILD_SECONDS", 0))
    for absent in ("onnxruntime", "openvino"):
        sys.modules[absent] = sys.modules[f"pvpp_runtime.backends.{absent}"] = None
    poison = {"*": Status.CUDA_ERROR_ILLEGAL_ADDRESS}
    signal.signal(signal.SIGUSR1, lambda *_: _device.cuda.failures.update(poison))
    getattr(_commands, sys.argv.pop(1))()
