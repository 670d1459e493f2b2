"""Building, caching, checking and choosing engines, on the stand-in device."""

import hashlib
import json
import logging
import sys
import time

import numpy as np
import pytest

import pvpp_runtime
from pvpp import BackendError, BundleError
from pvpp_runtime.backends import choose_backend, tensorrt_backend
from pvpp_runtime.backends.tensorrt import builder
from pvpp_runtime.bundle import Bundle
from pvpp_runtime.commands.build import build_engines


def graph_bytes(folder, precision):
    bundle = Bundle.open(folder)
    return bundle.read(bundle.graph("pressure", "tensorrt", precision).file)


def test_an_engine_is_built_once_with_tf32_off_and_timings_carry_over(device, load_graph):
    for precision in ("fp32", "fp32", "int8"):
        load_graph(precision).close()
    assert [(build.tf32, build.timings) for build in device.builds] == [(False, b""), (False, b"+")]


def test_a_long_build_shows_progress(device, load_graph, caplog, monkeypatch):
    monkeypatch.setattr(builder, "_LOG_EVERY_SECONDS", 0)
    with caplog.at_level(logging.INFO):
        load_graph().close()
    assert "Timing tactics, step 1 of 2" in caplog.text


@pytest.mark.parametrize("change", ["gpu", "larger board", "version", "cut short", "copied over"])
def test_a_foreign_or_damaged_engine_is_rebuilt_unread(install, load_graph, tmp_path, change):
    """The stand-in fails the test if it is given such an engine."""
    install()
    load_graph().close()
    (path,) = tmp_path.rglob("*.engine")
    first = path.read_bytes()
    name = "Another GPU" if change in ("gpu", "copied over") else "Stand-in GPU"
    device = install(name=name, size=16 if change == "larger board" else 8)
    if change == "version":
        sys.modules["tensorrt"].__version__ = "11.4.0"
    elif change == "cut short":
        path.write_bytes(first[:-100])
    elif change == "copied over":
        load_graph().close()
        for other in tmp_path.rglob("*.engine"):
            other.write_bytes(first)
        device.builds.clear()
    load_graph().close()
    assert len(device.builds) == 1


def test_a_bundle_is_never_written_to_and_its_damaged_file_is_named(
    device, bundle_copy, load_graph
):
    before = {path: path.stat().st_mtime_ns for path in [bundle_copy, *bundle_copy.iterdir()]}
    build_engines(Bundle.open(bundle_copy), tensorrt_backend())
    assert {path: path.stat().st_mtime_ns for path in before} == before
    (probe,) = bundle_copy.glob("pressure-int8-tensorrt-probe.*")
    probe.write_bytes(b"damaged")
    with pytest.raises(BundleError, match=probe.name):
        load_graph(folder=bundle_copy)


def test_a_cache_that_cannot_be_written_names_the_setting(device, load_graph, tmp_path):
    (tmp_path / "cache").write_text("a file in the way")
    with pytest.raises(BackendError, match="PVPP_CACHE"):
        load_graph()


@pytest.mark.parametrize(("architecture", "builds"), [("sm86", 0), ("sm89", 1)])
def test_a_shipped_engine_is_used_on_its_own_gpu_alone(
    device, bundle_copy, load_graph, architecture, builds
):
    plan = b"10.3.0 Stand-in GPU\n\1\2" + graph_bytes(bundle_copy, "int8") + b"end"
    (bundle_copy / "shipped.engine").write_bytes(plan)
    manifest = json.loads((bundle_copy / "manifest.json").read_text())
    file = {"name": "shipped.engine", "sha256": hashlib.sha256(plan).hexdigest()}
    engine = {"library": "tensorrt 10.3.0", "architectures": [architecture], "file": file}
    for graph in manifest["graphs"]:
        graph["engines"] = [engine]
    (bundle_copy / "manifest.json").write_text(json.dumps(manifest))
    load_graph(folder=bundle_copy).close()
    assert len(device.builds) == builds
    (bundle_copy / "shipped.engine").write_bytes(plan[:-100])
    load_graph(folder=bundle_copy).close()
    assert len(device.builds) == 1


FAULTS = {
    "swapped channels": ("before_run", lambda _, batch: batch[..., ::-1]),
    "one picture for both": ("before_run", lambda _, batch: batch[[0] * len(batch)]),
    "empty logits": ("after_run", lambda _, out: out | {"logits": out["logits"] * 0}),
    "wrong bins": ("after_run", lambda _, out: out | {"bins": out["bins"] + 1}),
    "empty bins": ("after_run", lambda _, out: out | {"bins": out["bins"] * 0}),
    "wrong labels": ("after_run", lambda _, out: out | {"contact": out["contact"] * 0}),
    "overflow": ("after_run", lambda _, out: out | {"contact": out["contact"] * np.nan}),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_wrong_engine_fails_its_self_check_and_is_not_cached(device, load_graph, tmp_path, fault):
    setattr(device, *FAULTS[fault])
    with pytest.raises(BackendError, match="self-check"):
        load_graph()
    assert not list(tmp_path.rglob("*.engine"))
    assert device.cuda.live == {}


def test_a_cached_engine_is_checked_again_before_it_serves(device, load_graph):
    load_graph().close()
    device.before_run = FAULTS["swapped channels"][1]
    with pytest.raises(BackendError, match="self-check"):
        load_graph()
    assert len(device.builds) == 2


def test_a_build_that_runs_out_of_memory_gives_a_remedy_that_works(device, toy_bundle):
    device.build_error = "[virtualMemoryBuffer.cpp] Error Code 2: OutOfMemory"
    with pytest.raises(BackendError, match=r"ran out of memory.*--workspace-mib 512"):
        pvpp_runtime.load(toy_bundle)
    device.build_error = None
    build_engines(Bundle.open(toy_bundle), tensorrt_backend(workspace_mib=512))
    assert device.builds[-1].workspace == 512 * 2**20


@pytest.mark.parametrize(("slow", "chosen"), [("int8", "fp16"), ("fp16", "int8")])
def test_auto_takes_the_faster_precision_and_remembers_it(device, toy_bundle, slow, chosen):
    slow_graph = graph_bytes(toy_bundle, slow)
    device.before_run = lambda graph, batch: time.sleep(0.2 * (graph == slow_graph)) or batch
    for loads in (4, 3):
        device.loads = 0
        with pvpp_runtime.load(toy_bundle) as estimator:
            assert (estimator.info().precision, device.loads) == (chosen, loads)
    assert device.cuda.live == {}


def test_auto_leaves_out_a_wrong_engine_but_a_request_for_it_fails(device, toy_bundle, caplog):
    int8 = graph_bytes(toy_bundle, "int8")
    device.before_run = lambda graph, batch: batch[..., ::-1] if graph == int8 else batch
    with pvpp_runtime.load(toy_bundle) as estimator:
        assert estimator.info().precision == "fp16"
    assert "int8 is left out" in caplog.text
    with pytest.raises(BackendError, match="self-check"):
        pvpp_runtime.load(toy_bundle, precision="int8")


def test_a_failure_that_may_pass_does_not_settle_autos_choice(device, toy_bundle):
    fp16 = graph_bytes(toy_bundle, "fp16")
    device.before_run = lambda graph, batch: time.sleep(0.2 * (graph == fp16)) or batch
    pvpp_runtime.load(toy_bundle, precision="fp16").close()
    for device.build_error, chosen in (("OutOfMemory", "fp16"), (None, "int8")):
        with pvpp_runtime.load(toy_bundle) as estimator:
            assert estimator.info().precision == chosen


def test_a_build_whose_tactics_were_skipped_for_memory_gives_the_remedy(device, load_graph):
    device.build_warning = "Device memory is insufficient to use tactic."
    device.build_error = "Could not find any implementation for node"
    with pytest.raises(BackendError, match="ran out of memory"):
        load_graph()


def test_a_good_engine_is_not_rebuilt_because_memory_is_short(device, load_graph):
    load_graph().close()
    device.load_error = "Error Code 2: OutOfMemory"
    with pytest.raises(BackendError, match="out of memory"):
        load_graph()
    assert len(device.builds) == 1


def test_a_profile_that_is_refused_by_raising_is_our_error(device, load_graph):
    device.refuses_profiles = True
    with pytest.raises(BackendError, match="can't prepare"):
        load_graph()
    assert device.cuda.live == {}


def test_timings_that_tensorrt_refuses_are_started_afresh(device, load_graph):
    load_graph("fp32").close()
    device.refuses_timings = True
    load_graph("int8").close()
    assert device.builds[-1].timings == b""


def test_tensorrt_8_is_refused(device):
    sys.modules["tensorrt"].__version__ = "8.6.2"
    with pytest.raises(BackendError, match=r"8\.6\.2 is too old.*JetPack 6\.1"):
        choose_backend("tensorrt")


def test_without_tensorrt_a_desktop_uses_its_cpu_and_a_jetson_never_does(device, monkeypatch):
    for name in ("tensorrt", "tensorrt_rtx"):
        monkeypatch.setitem(sys.modules, name, None)
    monkeypatch.setattr("platform.release", lambda: "6.8.0-generic")
    assert choose_backend().target == "cpu"
    with pytest.raises(BackendError, match="cu13"):
        choose_backend("tensorrt")
    monkeypatch.setattr("platform.release", lambda: "5.15.148-tegra")
    with pytest.raises(BackendError, match="--system-site-packages"):
        choose_backend()
