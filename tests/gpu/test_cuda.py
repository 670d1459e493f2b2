"""Our CUDA code on a real GPU. It needs a driver and cuda-bindings, but no TensorRT."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import numpy as np
import pytest

from pvpp import BackendError, Frame
from pvpp_runtime.steps.decode import decode

pytestmark = pytest.mark.gpu
driver = pytest.importorskip("cuda.bindings.driver")
cuda = pytest.importorskip("pvpp_runtime.backends.cuda")

PIXELS = np.random.default_rng(0).integers(0, 256, (90, 160, 3), np.uint8)


@pytest.fixture
def gpu():
    try:
        return cuda.Gpu()
    except BackendError as error:
        pytest.skip(str(error))


@pytest.mark.parametrize("mapped", [False, True])
def test_bytes_pass_through_buffers_and_a_recorded_graph_from_any_thread(gpu, mapped):
    def copy_on_the_gpu():
        status = driver.cuMemcpyDtoDAsync(to.address, source.address, to.host.nbytes, stream.handle)
        assert status == (driver.CUresult.CUDA_SUCCESS,)

    def round_trip(value):
        with gpu.current():
            source.host[:] = PIXELS + value
            source.upload(len(PIXELS), stream)
            launch()
            to.download(len(PIXELS), stream)
            stream.synchronize()
            return to.host.copy()

    with gpu.current(), ExitStack() as owner:
        stream = cuda.Stream(owner)
        source, to = (cuda.Buffer(PIXELS.shape, np.uint8, owner, mapped=mapped) for _ in range(2))
        launch = stream.record(copy_on_the_gpu)
        for value in range(3):
            with ThreadPoolExecutor(1) as thread:
                np.testing.assert_array_equal(
                    thread.submit(round_trip, value).result(), PIXELS + value
                )


def test_too_large_a_buffer_is_an_error_that_the_context_survives(gpu):
    with gpu.current(), ExitStack() as owner:
        with pytest.raises(BackendError):
            cuda.Buffer((2**46,), np.uint8, owner, mapped=False)
        cuda.Stream(owner).synchronize()


@pytest.mark.usefixtures("gpu")
def test_a_torch_tensor_is_read_after_its_stream_has_written_it():
    torch = pytest.importorskip("torch")
    if not torch.cuda.is_available():
        pytest.skip("this torch can't use the GPU")
    with torch.cuda.stream(torch.cuda.Stream()):
        planes = torch.from_numpy(PIXELS).cuda().permute(2, 0, 1).contiguous()
        torch.cuda._sleep(10**8)
        frame = Frame.rgb((planes + 1).permute(1, 2, 0))
    np.testing.assert_array_equal(decode(frame).pixels, PIXELS + 1)


@pytest.mark.usefixtures("gpu")
def test_a_reversed_cupy_view_is_read():
    array = pytest.importorskip("cupy").asarray(PIXELS)
    frame = Frame.rgb(array[::-1, 8:, ::-1])
    np.testing.assert_array_equal(decode(frame).pixels, PIXELS[::-1, 8:, ::-1])


@pytest.mark.usefixtures("gpu")
def test_a_pycuda_array_in_its_own_context_is_read():
    pytest.importorskip("pycuda")
    code = """
import numpy as np, pycuda.autoinit, pycuda.gpuarray, pvpp
from pvpp_runtime.steps.decode import decode
pixels = np.arange(24, dtype=np.uint8).reshape(2, 4, 3)
assert (decode(pvpp.Frame.rgb(pycuda.gpuarray.to_gpu(pixels))).pixels == pixels).all()
"""
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
