"""Buffers, batches, threads, errors and shutdown, on the stand-in device."""

import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest

import pvpp
import pvpp_runtime
from pvpp import Frame
from pvpp_runtime.bundle import Bundle
from pvpp_runtime.server import Server
from pvpp_runtime.steps.network import run_network
from tests.support import shared, toy

Status = pytest.importorskip("cuda.bindings.driver").CUresult
CROPS = np.stack([frame.crops[0].pixels for frame in toy.frames(5)])


@pytest.fixture(scope="module")
def expected(toy_bundle, backend):
    bundle = Bundle.open(toy_bundle)
    with backend.load(bundle, bundle.graph("pressure", "cpu", "fp32")) as runner:
        return runner.run(CROPS)["bins"]


@pytest.mark.parametrize("integrated", [False, True])
def test_batches_of_any_size_in_any_order_allocate_nothing(
    install, load_graph, expected, integrated
):
    cuda = install(integrated=integrated).cuda
    with load_graph("fp32") as runner:
        cuda.calls.clear()
        parts = [np.s_[:1], np.s_[1:3], np.s_[3:4], np.s_[:5]]
        outputs = [runner.run(CROPS[part], ["bins"])["bins"] for part in parts]
        for part, bins in zip(parts, outputs, strict=True):
            np.testing.assert_array_equal(bins, expected[part])
        assert cuda.count("cuGraphLaunch") == 1 + 1 + 1 + 3
        assert not [name for name, _ in cuda.calls if "Alloc" in name or "Capture" in name]
        assert any("Memcpy" in name for name, _ in cuda.calls) != integrated


def test_only_bins_and_labels_come_down(device, load_graph):
    with load_graph() as runner:
        device.cuda.downloaded_bytes = 0
        run_network(runner, list(CROPS[:2]))
        assert device.cuda.downloaded_bytes == 2 * (448 * 448 + 6 * 4)


def test_an_engine_that_cannot_be_recorded_still_runs(device, load_graph, expected, caplog):
    device.can_record = False
    with load_graph("fp32") as runner:
        np.testing.assert_array_equal(runner.run(CROPS)["bins"], expected)
    assert "without a CUDA graph" in caplog.text


def test_threads_share_a_runner_and_keep_their_own_context(device, load_graph, expected):
    def work(index):
        device.cuda.contexts[:] = [42]
        return runner.run(CROPS[index : index + 1])["bins"][0], [*device.cuda.contexts]

    with load_graph("fp32") as runner, ThreadPoolExecutor(5) as pool:
        for index, (bins, contexts) in enumerate(pool.map(work, [*range(5)] * 4)):
            np.testing.assert_array_equal(bins, expected[index % 5])
            assert contexts == [42]


def test_closing_frees_everything_in_the_order_that_tensorrt_needs(device, load_graph):
    runner = load_graph()
    device.destroyed.clear()
    with ThreadPoolExecutor(1) as another_thread:
        another_thread.submit(runner.close).result()
    runner.close()
    order = ["IExecutionContext", "IExecutionContext", "ICudaEngine", "Runtime"]
    assert device.destroyed == [(name, True) for name in order]
    assert (device.cuda.live, device.cuda.contexts) == ({}, [])
    with pytest.raises(pvpp.PvppError, match="closed"):
        runner.run(CROPS)


def test_running_out_of_memory_while_loading_is_explained_and_leaks_nothing(device, load_graph):
    device.cuda.failures["cuMemAlloc"] = Status.CUDA_ERROR_OUT_OF_MEMORY
    with pytest.raises(pvpp.BackendError, match="out of memory"):
        load_graph()
    assert device.cuda.live == {}


def test_after_a_cuda_error_no_result_comes_even_if_the_driver_recovers(device, load_graph):
    with load_graph() as runner:
        device.cuda.failures["cuStreamSynchronize"] = Status.CUDA_ERROR_LAUNCH_FAILED
        for _ in range(2):
            with pytest.raises(pvpp.DeviceLostError, match="LAUNCH_FAILED"):
                runner.run(CROPS)
            device.cuda.failures.clear()
    assert device.cuda.live == {}


@pytest.fixture
def on_gpu(device, toy_bundle):
    with pvpp_runtime.load(toy_bundle, precision="fp32") as estimator:
        assert (estimator.info().backend, len(device.builds)) == ("tensorrt", 3)
        yield estimator


def test_both_hands_go_through_the_network_as_one_batch(device, on_gpu):
    picture = shared.clip_pixels("air", 0, 1)[0][:, 500:1000]
    shapes = []
    device.before_run = lambda _, batch: shapes.append(batch.shape[:2]) or batch
    result = on_gpu.estimate(Frame.rgb(np.hstack([picture, picture[:, ::-1]])))
    assert {hand.side for hand in result.hands} == {"left", "right"}
    assert [shape for shape in shapes if shape[1] == 448] == [(2, 448)]


@pytest.mark.parametrize("through", ["the process", "a server"])
def test_the_next_frame_is_prepared_while_the_network_runs(device, on_gpu, through):
    frames = [Frame.rgb(pixels) for pixels in shared.clip_pixels("air", 0, 2)]
    landmark_runs, overlapped = threading.Semaphore(0), []

    def watch(_, batch):
        if batch.shape[1] == 224:
            landmark_runs.release()
        elif batch.shape[1] == 448 and not overlapped:
            # Two looks find the hand in the first frame, so a third is at the second frame.
            overlapped.append(all(landmark_runs.acquire(timeout=10) for _ in range(3)))
        return batch

    device.before_run = watch
    with Server("127.0.0.1:0") as server, pvpp.connect(server.address) as client:
        server.start(on_gpu)
        results = list((client if through == "a server" else on_gpu).stream(frames))
    assert [[hand.id for hand in result.hands] for result in results[:2]] == [[0], [0]]
    assert overlapped == [True]


def test_a_bad_frame_that_was_read_ahead_raises_after_the_results_before_it(on_gpu):
    results = on_gpu.stream([Frame.rgb(CROPS[0]), Frame.encoded(b"no picture")])
    assert next(results).frame_number == 0
    with pytest.raises(pvpp.InvalidFrameError):
        next(results)


def unfinished_gpu_array(cuda, pixels, layout):
    """An array in a context of the application's own, which a kernel has yet to fill."""
    padded = np.zeros((3, len(pixels), 512), np.uint8)
    address = cuda.allocate("device", padded.size)
    memory = cuda.view(address, padded.size, "device")
    view = {
        "packed": lambda: memory[: pixels.size].reshape(pixels.shape),
        "planar": lambda: memory.reshape(padded.shape)[:, :, :448].transpose(1, 2, 0),
        "reversed": lambda: memory[: pixels.size].reshape(pixels.shape)[::-1, :, ::-1],
    }[layout]()
    cuda.unfinished.append((555, lambda: np.copyto(view, pixels)))
    return SimpleNamespace(__cuda_array_interface__=view.__array_interface__)


@pytest.mark.parametrize("layout", ["packed", "planar", "reversed"])
def test_a_frame_on_the_gpu_gives_what_its_copy_on_the_cpu_does(device, on_gpu, layout):
    array = unfinished_gpu_array(device.cuda, CROPS[0], layout)
    ours, theirs = (on_gpu.estimate_crop(Frame.rgb(pixels)) for pixels in (array, CROPS[0]))
    assert len(ours.peaks) == 2
    np.testing.assert_array_equal(ours.pressure_bins, theirs.pressure_bins)


def test_frames_on_the_gpu_are_made_in_the_callers_thread(device, on_gpu):
    frame = Frame.rgb(unfinished_gpu_array(device.cuda, CROPS[0], "packed"))
    threads = []
    frames = (threads.append(threading.current_thread()) or frame for _ in range(3))
    assert len(list(on_gpu.stream(frames))) == 3
    assert set(threads) == {threading.current_thread()}


def test_a_frame_on_the_gpu_that_cannot_be_read_or_sent_is_a_frame_error(device, on_gpu, remote):
    frame = Frame.rgb(unfinished_gpu_array(device.cuda, CROPS[0], "packed"))
    with pytest.raises(pvpp.InvalidFrameError, match="can't be sent"):
        remote.estimate(frame)
    device.cuda.failures["cuPointerGetAttribute"] = Status.CUDA_ERROR_INVALID_VALUE
    with pytest.raises(pvpp.InvalidFrameError, match="can't be read from the GPU"):
        on_gpu.estimate(frame)
