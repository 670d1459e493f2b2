import argparse
import contextlib
import io
import os
import pathlib
import pickle
import subprocess

import pytest
import safetensors.torch
import torch

from pvpp_export.errors import CheckpointError
from pvpp_export.weights.checkpoint import load_checkpoint
from pvpp_export.weights.network import PressureNetwork


def prefixed(network):
    return {f"module.{name}": tensor for name, tensor in network.state_dict().items()}


FORMS = {
    "whole module": torch.save,
    "whole module in DataParallel": lambda net, to: torch.save(torch.nn.DataParallel(net), to),
    "state dict": lambda net, to: torch.save(net.state_dict(), to),
    "old format": lambda net, to: torch.save(
        net.state_dict(), to, _use_new_zipfile_serialization=False
    ),
    "trainer's state": lambda net, to: torch.save(
        {
            "log": [{"step": n, "loss": 0.5} for n in range(99_000)],
            "args": argparse.Namespace(rate=1),
            "state_dict": prefixed(net),
        },
        to,
    ),
    "counters of shape 1": lambda net, to: torch.save(
        {name: torch.atleast_1d(tensor) for name, tensor in net.state_dict().items()}, to
    ),
    "safetensors": lambda net, to: safetensors.torch.save_file(prefixed(net), to),
}


def reads_the_old_format():
    torch.save({}, file := io.BytesIO(), _use_new_zipfile_serialization=False)
    with contextlib.suppress(pickle.UnpicklingError):
        return torch.load(io.BytesIO(file.getvalue()), weights_only=True) == {}


def save(form, network, path):
    FORMS[form](network, path)
    if form == "old format" and not reads_the_old_format():
        with pytest.raises(CheckpointError, match=r"format from before 1\.6"):
            load_checkpoint(path)
        pytest.skip("this torch has no safe loader for it, as the error says")


@pytest.fixture
def path(tmp_path):
    yield (path := tmp_path / "weights.pth")
    path.unlink(missing_ok=True)


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_network(network, path, form):
    save(form, network, path)
    torch.testing.assert_close(
        load_checkpoint(path).network.state_dict(), network.state_dict(), rtol=0, atol=0
    )


def test_half_precision_is_widened(network, path):
    torch.save({name: tensor.half() for name, tensor in network.state_dict().items()}, path)
    loaded = load_checkpoint(path).network.state_dict()
    torch.testing.assert_close(loaded, network.state_dict(), rtol=1e-3, atol=1e-7)


def test_safetensors_can_name_another_encoder(small_network, path):
    safetensors.torch.save_file(small_network.state_dict(), path, {"encoder": "resnet18"})
    loaded = load_checkpoint(path).network
    assert (loaded.encoder_name, loaded.force_label) == ("resnet18", False)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"\n<!DOCTYPE html><html><body>Sign in</body></html>", "HTML page"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:00\n", "Git LFS pointer"),
        (b"\xfd7zXZ\0", "compressed"),
        (b"", "empty"),
        (b"some notes", "not a checkpoint"),
    ],
)
def test_a_file_that_is_no_checkpoint_is_called_what_it_is(path, content, cause):
    path.write_bytes(content)
    with pytest.raises(CheckpointError, match=cause):
        load_checkpoint(path)


@pytest.mark.parametrize("form", ["state dict", "old format", "safetensors"])
def test_half_a_download_is_called_so(small_network, path, form):
    save(form, small_network, path)
    os.truncate(path, path.stat().st_size // 2)
    with pytest.raises(CheckpointError, match="cut short"):
        load_checkpoint(path)


@pytest.mark.parametrize(
    "build",
    [
        lambda: torch.nn.Linear(2, 2),
        lambda: PressureNetwork("resnet18"),
        lambda: PressureNetwork("se_resnext101_32x4d"),
    ],
)
def test_another_architecture_is_called_so(path, build):
    torch.save(build().state_dict(), path)
    with pytest.raises(CheckpointError, match="another architecture"):
        load_checkpoint(path)


def test_weights_that_diverged_are_refused(network, path):
    torch.save(network.state_dict() | {"decoder.p5.bias": torch.full([256], torch.nan)}, path)
    with pytest.raises(CheckpointError, match=r"decoder\.p5\.bias holds NaN"):
        load_checkpoint(path)


@pytest.mark.parametrize("zipped", [True, False])
@pytest.mark.parametrize("function", ["system", "subprocess", "exec", "method"])
def test_a_pickle_that_calls_a_function_runs_nothing(path, tmp_path, function, zipped):
    marker = tmp_path / "ran"

    class Call:
        def __reduce__(self):
            return {
                "system": (os.system, (f"touch {marker}",)),
                "subprocess": (subprocess.call, (["touch", str(marker)],)),
                "exec": (exec, (f"open({str(marker)!r}, 'w').close()",)),
                "method": (pathlib.Path.touch, (marker,)),
            }[function]

    torch.save({"weights": Call()}, path, _use_new_zipfile_serialization=zipped)
    with pytest.raises(CheckpointError):
        load_checkpoint(path)
    assert not marker.exists()
    torch.load(path, weights_only=False)
    assert marker.exists(), "the file should be one that an ordinary loader runs"


def test_a_pickle_that_holds_itself_is_refused(path):
    endless = {}
    endless["left"] = endless["right"] = endless
    torch.save(endless, path)
    with pytest.raises(CheckpointError, match="nested"):
        load_checkpoint(path)


def test_a_network_with_one_compiled_part_is_the_same_network(small_network, path):
    tensors = {
        name.replace("encoder.", "encoder._orig_mod.", 1): t.contiguous()
        for name, t in small_network.state_dict().items()
    }
    safetensors.torch.save_file(tensors, path, {"encoder": small_network.encoder_name})
    loaded = load_checkpoint(path).network.encoder.state_dict()
    assert all(
        torch.equal(loaded[name], t) for name, t in small_network.encoder.state_dict().items()
    )
