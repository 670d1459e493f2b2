import shutil
import subprocess

import pytest

import pvpp
import pvpp_runtime
from pvpp_runtime.server import Server
from pvpp_runtime.setup import script
from tests.support import scenes
from tests.support.commands import program, serving
from tests.support.live import NetworkCamera, events, write_secrets
from tests.support.media import encode, write_video
from tests.support.shared import REPOSITORY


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


@pytest.fixture(scope="session")
def js_package(tmp_path_factory):
    """A built copy of the repository's TypeScript, with the viewer's scripts in `static`."""
    root = tmp_path_factory.mktemp("js")
    for part in ("sdk/js", "runtime/viewer"):
        ignored = shutil.ignore_patterns("node_modules", "dist")
        shutil.copytree(REPOSITORY / part, root / part, ignore=ignored)
    for arguments in (["ci"], ["run", "build"], ["run", "viewer", "--", "static"]):
        subprocess.run([program("npm"), *arguments], cwd=root / "sdk/js", check=True)
    return root / "sdk/js"


@pytest.fixture(scope="session")
def jpegs(tmp_path_factory):
    """Files of two taps, and of a press that is still held at the end."""
    folder = tmp_path_factory.mktemp("jpegs")
    for number, pixels in enumerate(scenes.tapping() + scenes.holding()):
        (folder / f"{number:03}.jpg").write_bytes(encode(pixels, "JPEG", quality=92))
    return sorted(folder.iterdir())


@pytest.fixture(scope="session")
def python_results(demo, jpegs):
    results = list(demo.stream(map(pvpp.Frame.open, jpegs)))
    assert [phase for _, phase in events(results)] == ["down", "up"] * 3
    return results


@pytest.fixture(scope="session")
def held(tmp_path_factory):
    return write_video(tmp_path_factory.mktemp("held") / "held.mp4", scenes.holding())


@pytest.fixture(scope="session")
def guarded(demo_bundle, surface_file, secrets):
    """A server with a token, a surface and a viewer, and no camera."""
    options = ("--precision", "int8", "--surface", surface_file, "--token-file", secrets / "token")
    with serving(
        demo_bundle, *options, "--web", 0, "--allow-origin", "http://Friend.example:80/"
    ) as process:
        yield process


@pytest.fixture
def quick_script(monkeypatch):
    """The tap test in 17 s, for a person who never hesitates."""
    for name, value in {
        "ROUNDS": 2,
        "TAP_SECONDS": 0.8,
        "HOVER_SECONDS": 1.5,
        "READY_SECONDS": 1,
    }.items():
        monkeypatch.setattr(script, name, value)
    return script.make_script(range(1, 9))
