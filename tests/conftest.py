import lzma
import os
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest
from filelock import FileLock
from hypothesis import settings

import pvpp
import pvpp_runtime
from pvpp_runtime.backends import choose_backend
from pvpp_runtime.storage.files import cache_folder
from tests.support import shared
from tests.support.commands import run, serving
from tests.support.media import write_video

SLOWEST_FOLDERS = ("live", "export", "bench", "web", "train", "tensorrt", "runtime", "clients")
IS_WORKER = "PYTEST_XDIST_WORKER" in os.environ
if IS_WORKER and sys.platform == "linux":
    # Each worker keeps to its own cores, or the libraries' threads would wait on each other.
    cores, count = sorted(os.sched_getaffinity(0)), int(os.environ["PYTEST_XDIST_WORKER_COUNT"])
    number = int(os.environ["PYTEST_XDIST_WORKER"].removeprefix("gw"))
    os.sched_setaffinity(0, cores[number % count :: count] or cores)

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50)
settings.register_profile(
    "long", deadline=None, max_examples=2000, derandomize=False, database=None
)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--bundle", type=Path, help="what `-m gpu` runs, where export isn't installed")
    parser.addoption("--toy-bundle", type=Path, help="a toy bundle that was written elsewhere")
    parser.addoption("--demo-bundle", type=Path, help="a demo bundle, to save exporting one")


def pytest_ignore_collect(collection_path, config):
    """`-m gpu` runs on a device too, where the other tests' imports aren't installed."""
    is_gpu_test = "gpu" in collection_path.relative_to(shared.REPOSITORY).parts
    return (
        True
        if config.getoption("markexpr") == "gpu" and not (is_gpu_test or find_spec("timm"))
        else None
    )


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A folder's tests share costly fixtures, so they go to one worker. The slowest go first."""
    if IS_WORKER:
        ranks = {folder: rank for rank, folder in enumerate(SLOWEST_FOLDERS)}
        items.sort(key=lambda item: ranks.get(item.path.parent.name, len(ranks)))
        for item in items:
            item.add_marker(pytest.mark.xdist_group(item.path.parent.name))


@pytest.fixture(scope="session", autouse=True)
def _own_cache(tmp_path_factory):
    """Keep engines and timings out of the user's cache, but share its downloaded hand models."""
    folder = tmp_path_factory.mktemp("cache")
    (folder / "mediapipe").symlink_to(cache_folder("mediapipe").resolve())
    os.environ["PVPP_CACHE"] = str(folder)


@pytest.fixture(scope="session")
def toy_export():
    pytest.importorskip("segmentation_models_pytorch", reason="needs the export extra")
    from tests.support import toy_export

    return toy_export


@pytest.fixture(scope="session")
def backend():
    return choose_backend("onnxruntime")


@pytest.fixture(scope="session", params=["openvino", "onnxruntime"])
def any_backend(request):
    pytest.importorskip(request.param)
    return choose_backend(request.param)


@pytest.fixture(scope="session")
def hand_graphs(toy_export):
    return toy_export.load_hand_graphs()


@pytest.fixture(scope="session")
def toy_bundle(request, tmp_path_factory):
    if given := request.config.getoption("--toy-bundle"):
        return given
    folder = tmp_path_factory.mktemp("toy") / "bundle"
    return request.getfixturevalue("toy_export").write_bundle(folder)


@pytest.fixture
def bundle_copy(toy_bundle, tmp_path):
    return shutil.copytree(toy_bundle, tmp_path / "copy")


@pytest.fixture(scope="session")
def local(toy_bundle):
    with pvpp_runtime.load(toy_bundle, precision="int8") as estimator:
        yield estimator


@pytest.fixture(scope="session")
def address(toy_bundle):
    with serving(toy_bundle, "--precision", "int8") as server:
        yield server.address


@pytest.fixture
def remote(address):
    with pvpp.connect(address) as estimator:
        yield estimator


@pytest.fixture(params=["local", "remote"])
def estimator(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="session")
def standin(tmp_path_factory):
    path = tmp_path_factory.mktemp("standin") / "standin_29.pth"
    path.write_bytes(lzma.decompress(shared.data("standin_29.pth.xz").read_bytes()))
    return path


@pytest.fixture(scope="session")
def short_clip(tmp_path_factory):
    """Sixty frames from all through desk_cam0."""
    path = tmp_path_factory.mktemp("clip") / "desk.mp4"
    return write_video(path, shared.clip_pixels("desk_cam0", 120, 300, 3))


@pytest.fixture(scope="session")
def standin_bundle(tmp_path_factory, toy_export, standin, short_clip):
    """The stand-in through pvpp-export, on little footage to be quick."""
    folder = tmp_path_factory.mktemp("export") / "my bundle 手"
    run("pvpp-export", "--int8", "--checkpoint", standin, "--calib", short_clip, "-o", folder)
    return folder


@pytest.fixture(scope="session")
def demo_run(tmp_path_factory, toy_export):
    """What `make demo` runs once it has installed: its folder, and what it said."""
    root = tmp_path_factory.getbasetemp()
    root = root.parent if IS_WORKER else root  # Workers share one run.
    folder, log = root / "pvpp demo", root / "demo.log"
    with FileLock(root / "demo.lock"):
        if not log.exists():
            path = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
            script = ["bash", shared.REPOSITORY / "examples/demo.sh", folder]
            done = subprocess.run(script, env=os.environ | path, capture_output=True, text=True)
            assert done.returncode == 0, done.stdout + done.stderr
            log.write_text(done.stdout + done.stderr)
    return folder, log.read_text()


@pytest.fixture(scope="session")
def demo_bundle(request):
    return (
        request.config.getoption("--demo-bundle")
        or request.getfixturevalue("demo_run")[0] / "bundle"
    )
