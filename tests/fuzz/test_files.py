import dataclasses
import io
import json
import pickle
import shutil
import zipfile
from contextlib import suppress

import numpy as np
import pytest
import safetensors.torch
import torch
from hypothesis import example, given, settings
from hypothesis import strategies as st

import pvpp_runtime
from pvpp import Frame, PvppError
from pvpp._transport import wire
from pvpp_bench.data import find_recordings, labelled_frames
from pvpp_bench.data.force import encode_force, read_force_kpa
from pvpp_bench.data.tracks import true_tracks
from pvpp_export.weights import checkpoint
from pvpp_export.weights.named import DEMO_FORECASTER, DEMO_WEIGHTS
from pvpp_export.weights.tensor_files import read_tensors
from pvpp_runtime.sources import open_source
from pvpp_runtime.steps.decode import decode
from pvpp_runtime.steps.forecast.model import Forecaster
from pvpp_runtime.surface.file import SURFACE_FILE
from pvpp_runtime.text import printable
from pvpp_train.simulator.output import write_scene
from tests.support import devices, scenes
from tests.support.fuzzing import bounded, damaged_bytes, damaged_json

pytestmark = [pytest.mark.fuzz, pytest.mark.filterwarnings("ignore")]

fewer = settings(bounded, max_examples=bounded.max_examples // 4)  # For cases that take long.

CHART = devices.skin_chart()[::4, ::4].copy()


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("fuzz")


@pytest.mark.parametrize("name", devices.PICTURES)
@bounded
@given(data=st.data())
def test_a_picture(name, data):
    damaged = data.draw(damaged_bytes(devices.PICTURES[name](CHART)))
    with suppress(PvppError):
        assert decode(Frame.encoded(damaged)).pixels.shape[2] == 3


@pytest.fixture(
    scope="module", params=["iPhone HLG.MOV", "WIN_Pro.mp4", "webcam.avi", "browser.webm"]
)
def video(request, folder):
    path = devices.VIDEOS[request.param](folder / request.param, [devices.skin_chart()] * 3)
    return path, path.read_bytes()


@fewer
@given(data=st.data())
def test_a_video(video, data):
    path, whole = video
    path.write_bytes(data.draw(damaged_bytes(whole)))
    with suppress(PvppError):
        source = open_source(path)
        source.count_frames()
        assert all(frame.content.pixels.shape[2] == 3 for frame in source.frames())


@pytest.fixture(scope="module")
def pressing():
    return Frame.rgb(scenes.holding()[0])


@pytest.fixture(scope="module")
def bundle(toy_bundle, folder):
    return shutil.copytree(toy_bundle, folder / "bundle")


@bounded
@given(data=st.data())
def test_a_manifest(toy_bundle, bundle, pressing, data):
    content = data.draw(damaged_json(json.loads((toy_bundle / "manifest.json").read_text())))
    (bundle / "manifest.json").write_text(json.dumps(content))
    options = {"backend": "onnxruntime", "precision": "int8"}
    with suppress(PvppError), pvpp_runtime.load(bundle, **options) as estimator:
        assert wire.decode_info(wire.encode_info(estimator.info())) == estimator.info()
        assert estimator.estimate(pressing, parts=True).hands


@pytest.fixture(scope="module")
def hands(demo_bundle, pressing):
    with pvpp_runtime.load(demo_bundle, precision="int8") as estimator:
        return estimator.estimate(pressing).hands


@bounded
@given(data=st.data())
def test_a_surface(hands, data):
    content = scenes.surface_of(scenes.scripted(1).camera).model_dump(mode="json")
    content["lens"] = {"focal_pixels": 700, "centre": [480, 270], "k1": -0.1, "k2": 0.01}
    text = json.dumps(data.draw(damaged_json(content))).encode()
    with suppress(PvppError):
        plane = SURFACE_FILE.parse(text, "it").plane(*scenes.SIZE)
        json.dumps(dataclasses.asdict(plane.measure(hands[0].peaks[0], 9, 9)), allow_nan=False)
        assert wire.encode_map(plane.top_down(hands).pressure_bins).run_lengths


@pytest.fixture(scope="module")
def recording(folder):
    write_scene(path := folder / "index_press", scenes.scripted(0.1, [scenes.press(-1, 1)]), 20)
    return path, {name: (path / name).read_text() for name in ("meta.json", "truth.json")}


@pytest.mark.parametrize("name", ["meta.json", "truth.json"])
@bounded
@given(data=st.data())
def test_a_recording(recording, local, name, data):
    path, texts = recording
    damaged = json.dumps(data.draw(damaged_json(json.loads(texts[name]))))
    for each, text in (texts | {name: damaged}).items():
        (path / each).write_text(text)
    with suppress(PvppError):
        for found in find_recordings(path):
            assert all(len(track.joints) for track in true_tracks(found))
            for item in (i for frame in labelled_frames(local.models.hands, found) for i in frame):
                assert item.pressure_kpa is None or np.isfinite(item.pressure_kpa).all()


@pytest.mark.parametrize("protocol", [2, 4, 5, "png"])
@bounded
@given(data=st.data())
def test_a_sensors_frame(folder, protocol, data):
    counts = np.arange(12, dtype=np.float32).reshape(3, 4)
    whole = encode_force(counts) if protocol == "png" else pickle.dumps(counts, protocol)
    path = folder / ("force.png" if protocol == "png" else "force.pkl")
    path.write_bytes(data.draw(damaged_bytes(whole)))
    with suppress(PvppError):
        assert read_force_kpa(path).ndim == 2


def saved(content, **options):
    torch.save(content, file := io.BytesIO(), **options)
    return file.getvalue()


@st.composite
def with_a_damaged_member(draw, read):
    """Damage inside a zip file, where its checksums don't stop the reader early."""
    with (
        zipfile.ZipFile(io.BytesIO(read())) as old,
        zipfile.ZipFile(file := io.BytesIO(), "w") as new,
    ):
        victim = draw(st.sampled_from([old.namelist()[0]] * 9 + old.namelist()))
        for name in old.namelist():
            data = old.read(name)
            new.writestr(name, draw(damaged_bytes(data)) if name == victim else data)
    return file.getvalue()


def small_checkpoints():
    torch.manual_seed(0)
    module = torch.nn.Sequential(torch.nn.Conv2d(2, 2, 1), torch.nn.BatchNorm2d(2))
    return st.one_of(
        with_a_damaged_member(lambda: saved(module)),
        damaged_bytes(saved(module)),
        damaged_bytes(saved(module.state_dict(), _use_new_zipfile_serialization=False)),
        damaged_bytes(safetensors.torch.save(module.state_dict(), {"encoder": "compact"})),
    )


@bounded
@given(damaged=small_checkpoints())
@example(damaged=b"PK\3\4" + b"PK\6\7".ljust(20, b"\1") + b"PK\5\6".ljust(22, b"\0"))  # Many disks.
def test_a_checkpoints_file(folder, damaged):
    (folder / "weights").write_bytes(damaged)
    with suppress(PvppError):
        assert all(
            isinstance(t, torch.Tensor) for t in read_tensors(folder / "weights")[0].values()
        )


ODD_TENSORS = [
    lambda t: t.to(torch.int8),
    lambda t: t.to(torch.complex64),
    lambda t: t.to(torch.float8_e4m3fn),
    lambda t: t.to("meta"),
    lambda t: t.to_sparse(),
    lambda t: t[None],
    lambda t: t.new_zeros(1).expand(2**20, 2**20),
    lambda t: t * torch.inf,
]


@fewer
@given(data=st.data())
def test_a_checkpoints_content(data):
    tensors, metadata = read_tensors(DEMO_WEIGHTS)
    name = data.draw(st.sampled_from(sorted(tensors)))
    tensors[name] = data.draw(st.sampled_from([*ODD_TENSORS, torch.clone]))(tensors[name])
    keys, words = st.sampled_from(["encoder", "parts", "teacher_encoder"]), st.sampled_from(["tu-"])
    metadata |= data.draw(st.dictionaries(keys, words | st.text(max_size=9), max_size=1))
    with pytest.MonkeyPatch.context() as patch, suppress(PvppError):
        patch.setattr(checkpoint, "read_tensors", lambda _: (tensors, metadata))
        network = checkpoint.load_checkpoint(DEMO_WEIGHTS).network
        assert all(weight.isfinite().all() for weight in network.parameters())


@settings(bounded, max_examples=min(bounded.max_examples, 400))  # Hypothesis keeps each one's 3 MB.
@given(damaged=with_a_damaged_member(DEMO_FORECASTER.read_bytes))
def test_a_forecaster(damaged):
    with suppress(PvppError):
        forecaster = Forecaster.from_bytes(damaged, "it")
        assert forecaster(np.zeros((1, 640), np.float32)).moves.shape == (1, 10, 21, 2)


@bounded
@given(st.text(st.characters(exclude_categories=()), max_size=30))
def test_any_name_becomes_one_line_that_a_terminal_only_shows(name):
    shown = printable(name)
    assert len(shown.encode().decode().splitlines()) <= 1
    assert "\x1b" not in shown
    assert shown == name or not name.isprintable()


@bounded
@given(st.sampled_from(["rtsp", "http"]), st.text(max_size=6), st.text(max_size=6))
def test_no_password_shows_whatever_signs_it_holds(scheme, before, after):
    assert "hunter2" not in open_source(f"{scheme}://me:{before}hunter2{after}@127.0.0.1/v").name
