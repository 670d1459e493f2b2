import json
import sys

import pytest

from pvpp import BackendError, BundleError
from pvpp_runtime import load


def edit_manifest(folder, change):
    content = json.loads((folder / "manifest.json").read_text())
    change(content)
    (folder / "manifest.json").write_text(json.dumps(content))


@pytest.mark.parametrize("pattern", ["pressure-int8-cpu.*", "palm-fp32-cpu.*", "manifest.json"])
@pytest.mark.parametrize("damage", ["cut", "remove"])
def test_a_damaged_file_is_named(bundle_copy, pattern, damage):
    (path,) = bundle_copy.glob(pattern)
    if damage == "cut":
        path.write_bytes(path.read_bytes()[:-9])
    else:
        path.unlink()
    with pytest.raises(BundleError, match=path.name):
        load(bundle_copy, backend="onnxruntime", precision="int8")


def test_a_newer_format_asks_for_an_upgrade(bundle_copy):
    edit_manifest(bundle_copy, lambda manifest: manifest.update(format_version=99, graphs=None))
    with pytest.raises(BundleError, match="Upgrade pvpp"):
        load(bundle_copy)


def test_a_manifest_cannot_name_a_file_outside_its_bundle(bundle_copy):
    edit_manifest(
        bundle_copy, lambda manifest: manifest["graphs"][0]["file"].update(name="../palm.onnx")
    )
    with pytest.raises(BundleError, match=r"graphs\.0\.file\.name"):
        load(bundle_copy)


def test_what_was_asked_for_runs(toy_bundle, any_backend):
    with load(toy_bundle, backend=any_backend.name, precision="fp32") as estimator:
        assert (estimator.info().backend, estimator.info().precision) == (any_backend.name, "fp32")


def test_what_was_asked_for_is_never_swapped_for_something_else(toy_bundle, monkeypatch):
    with pytest.raises(BackendError, match="only int8, fp16, fp32"):
        load(toy_bundle, precision="int4")
    with pytest.raises(BackendError, match="no backend 'cuda'"):
        load(toy_bundle, backend="cuda")
    monkeypatch.setitem(sys.modules, "pvpp_runtime.backends.openvino", None)
    with pytest.raises(BackendError, match="pip install openvino"):
        load(toy_bundle, backend="openvino")
