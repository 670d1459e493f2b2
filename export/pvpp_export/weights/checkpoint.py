"""Checkpoints: a network, and where its weights came from."""

import hashlib
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import safetensors.torch
import torch
from torch import Tensor, nn

from pvpp.parts import PARTS, TIPS, Part
from pvpp_export.errors import CheckpointError
from pvpp_export.weights.compact import COMPACT, CompactNetwork
from pvpp_export.weights.network import PAPER_ENCODER, Network, PressureNetwork
from pvpp_export.weights.tensor_files import read_tensors
from pvpp_runtime.bundle.manifest import Weights
from pvpp_runtime.storage.files import write_whole
from pvpp_runtime.text import printable

_HEAD_KEY = "segmentation_head.0.weight"
_LABELS_KEY = "bottleneck_logits_model.mlp.4.weight"
_TRAINING_ONLY = "domain_classifier_model."
_TEACHER = "teacher."
_ALWAYS_BUILT_WEIGHTS = 100_000_000


@dataclass(frozen=True)
class Checkpoint:
    network: Network
    weights: Weights
    teacher: Network | None = None
    """What a distilled network learnt from, and is judged against."""


def build_network(encoder: str, *, force_label: bool = True, imagenet: bool = False) -> Network:
    """Return the compact network, or the paper's on `encoder`. Raises `KeyError` for neither."""
    if encoder == COMPACT:
        return CompactNetwork(force_label=force_label, imagenet=imagenet)
    return PressureNetwork(encoder, force_label=force_label, imagenet=imagenet)


def load_checkpoint(path: Path, name: str | None = None) -> Checkpoint:
    """Return what `path` holds, in fp32 and ready for inference, under `name` or the file's own.

    The file is a whole-module pickle, a state dict (wrapped or prefixed in any way), or
    safetensors, whose `encoder` metadata can name an encoder other than the paper's.

    Raises:
        CheckpointError: it is anything else; the message says what.
    """
    tensors, metadata = read_tensors(path)
    simulated = metadata.get("trained_on") == "simulation"
    teacher = teacher_weights = None
    if "teacher_encoder" in metadata:
        own = {key: tensors.pop(key) for key in list(tensors) if key.startswith(_TEACHER)}
        teacher = _assemble(path, own, metadata["teacher_encoder"])
        teacher_weights = Weights(
            name=metadata.get("teacher_name", ""),
            sha256=metadata.get("teacher_sha256", ""),
            simulated=simulated,
        )
    network = _assemble(path, tensors, metadata.get("encoder", PAPER_ENCODER))
    digest = hashlib.sha256(path.read_bytes()).hexdigest()
    weights = Weights(
        name=name or printable(path.name),
        sha256=digest,
        simulated=simulated,
        teacher=teacher_weights,
        parts=_parts(path, metadata),
        contact_from_map=metadata.get("contact") == "map",
    )
    return Checkpoint(network, weights, teacher)


def save_checkpoint(
    path: Path,
    network: Network,
    *,
    simulated: bool,
    teacher: Checkpoint | None = None,
    contact_from_map: bool = False,
    half: bool = False,
) -> None:
    """Write safetensors, whole or not at all. A student takes its `teacher` along."""
    tensors = {
        key: tensor.half() if half and tensor.ndim > 1 else tensor
        for key, tensor in network.state_dict().items()
    }
    metadata = {"encoder": network.encoder_name} | (
        {"trained_on": "simulation"} if simulated else {}
    )
    if contact_from_map or (teacher and teacher.weights.contact_from_map):
        metadata["contact"] = "map"
    if teacher:
        tensors |= teacher.network.state_dict(prefix=_TEACHER)
        metadata |= {
            "teacher_encoder": teacher.network.encoder_name,
            "teacher_name": teacher.weights.name,
            "teacher_sha256": teacher.weights.sha256,
            "parts": ",".join(teacher.weights.parts),
        }
    packed = {key: tensor.cpu().contiguous() for key, tensor in tensors.items()}
    write_whole(path, safetensors.torch.save(packed, metadata))


def _parts(path: Path, metadata: dict[str, str]) -> tuple[Part, ...]:
    """The paper's data, our recordings and the simulator show the fingertips' contact alone."""
    named = {name.strip() for name in metadata.get("parts", ",".join(TIPS)).split(",")}
    if unknown := named - set(PARTS):
        raise CheckpointError(f"{path} names a part that no hand has, {min(unknown)!r}.")
    return tuple(part for part in PARTS if part in named)


def _assemble(path: Path, tensors: dict[str, Tensor], encoder: str) -> Network:
    weights = _network_weights(path, tensors)
    force_label = _LABELS_KEY not in weights or weights[_LABELS_KEY].shape[:1] != (6,)
    # A name with a colon, as in "tu-hf-hub:", would have timm fetch the architecture.
    if not re.fullmatch(r"[\w.-]{1,100}", encoder):
        raise CheckpointError(f"{path} names an unknown encoder, {encoder[:100]!r}.")
    try:
        with _no_larger_than(path):
            network = build_network(encoder, force_label=force_label)
    except CheckpointError:
        raise
    except Exception as error:  # Each family of encoders has its own ways to refuse.
        raise CheckpointError(f"{path} names an unknown encoder, {encoder!r}.") from error
    # Integer buffers, such as counts of batches, play no part in inference or in our training.
    counts = {name for name, own in network.state_dict().items() if not own.is_floating_point()}
    weights = {name: tensor for name, tensor in weights.items() if name not in counts}
    _check_fit(path, weights, network)
    network.load_state_dict(weights, strict=False)
    return network.eval()


@contextmanager
def _no_larger_than(path: Path) -> Iterator[None]:
    """Stop building a network once it has far more weights than the file can hold."""
    room = max(path.stat().st_size, _ALWAYS_BUILT_WEIGHTS)

    def count(_: nn.Module, __: str, parameter: nn.Parameter | None) -> None:
        nonlocal room
        room -= 0 if parameter is None else parameter.numel()
        if room < 0:
            raise CheckpointError(f"{path} is too small for the encoder that it names.")

    with nn.modules.module.register_module_parameter_registration_hook(count):
        yield


def _network_weights(path: Path, tensors: dict[str, Tensor]) -> dict[str, Tensor]:
    """Strip what wraps the network's own names, such as `state_dict.module.`."""
    # torch.compile wraps whichever part it is given.
    tensors = {name.replace("_orig_mod.", ""): tensor for name, tensor in tensors.items()}
    prefixes = [name.removesuffix(_HEAD_KEY) for name in tensors if name.endswith(_HEAD_KEY)]
    if not prefixes:
        found = f"its tensors start with {next(iter(tensors))!r}" if tensors else "it has no tensor"
        raise CheckpointError(f"{path} is another architecture than PressureVision++: {found}.")
    if len(prefixes) > 1:
        raise CheckpointError(
            f"{path} holds several networks, under {', '.join(map(repr, prefixes))}. "
            "Save the one to export in a file of its own."
        )
    (prefix,) = prefixes
    return {
        name.removeprefix(prefix): tensor
        for name, tensor in tensors.items()
        if name.startswith(prefix) and not name.startswith(prefix + _TRAINING_ONLY)
    }


def _check_fit(path: Path, weights: dict[str, Tensor], network: Network) -> None:
    expected = network.state_dict()
    faults = [
        f"{name} is missing"
        if name not in weights
        else f"{name} has shape {tuple(weights[name].shape)}, not {tuple(tensor.shape)}"
        for name, tensor in expected.items()
        if tensor.is_floating_point()
        and (name not in weights or weights[name].shape != tensor.shape)
    ]
    # A deeper encoder of the same family has every expected tensor, and more.
    faults += [
        f"{name} is unexpected"
        for name in weights
        if name.startswith(("encoder.", "decoder.")) and name not in expected
    ]
    if faults:
        raise CheckpointError(
            f"{path} is another architecture than PressureVision++ with {network.encoder_name}: "
            f"{faults[0]} ({len(faults)} differences in all)."
        )
    for name in expected.keys() & weights.keys():
        tensor = weights[name]
        # Quantized weights would load without their scales, and give rubbish in silence.
        if tensor.layout != torch.strided or tensor.is_meta or not tensor.is_floating_point():
            raise CheckpointError(f"{path} holds no plain float weights in {name}.")
        if not tensor.float().isfinite().all():
            raise CheckpointError(f"{path} is damaged: {name} holds NaN or infinity.")
