import pytest

import pvpp
import pvpp_runtime
from pvpp_runtime.server import Server
from tests.support import scenes
from tests.support.live import NetworkCamera, write_secrets
from tests.support.media import write_video


@pytest.fixture(scope="session")
def surface_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("surface") / "table.json"
    scenes.surface_of(scenes.scripted(1).camera).save(path)
    return path


@pytest.fixture(scope="session")
def demo(demo_bundle, surface_file):
    with pvpp_runtime.load(demo_bundle, precision="int8", surface=surface_file) as estimator:
        yield estimator


@pytest.fixture
def server():
    with Server("127.0.0.1:0") as unstarted:
        yield unstarted


@pytest.fixture
def client(server):
    with pvpp.connect(server.address) as estimator:
        yield estimator


@pytest.fixture(params=["local", "remote"])
def either(request, demo, server, client):
    server.start(demo)
    return demo if request.param == "local" else client


@pytest.fixture
def camera():
    with NetworkCamera(scenes.holding()) as running:
        yield running


@pytest.fixture(scope="session")
def taps(tmp_path_factory):
    return write_video(tmp_path_factory.mktemp("taps") / "taps.mp4", scenes.tapping())


@pytest.fixture(scope="session")
def secrets(tmp_path_factory):
    return write_secrets(tmp_path_factory.mktemp("secrets"))
