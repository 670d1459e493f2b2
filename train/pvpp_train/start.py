"""Makes a network that has yet to learn about pressure."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial

import torch
from huggingface_hub import constants as hub

from pvpp_export.weights.checkpoint import build_network
from pvpp_export.weights.network import Network
from pvpp_train.errors import TrainingError
from pvpp_train.losses import SOFT_TARGETS

_log = logging.getLogger(__name__)


def new_network(encoder: str, *, imagenet: bool, seed: int, force_label: bool = True) -> Network:
    """With `imagenet`, the encoder's weights are downloaded from Hugging Face, once."""

    def build(*, imagenet: bool) -> Network:
        torch.manual_seed(seed)
        return build_network(encoder, force_label=force_label, imagenet=imagenet)

    try:
        with _offline():
            network = build(imagenet=False)
    except Exception as error:  # Each family of encoders has its own ways to refuse.
        raise TrainingError(
            f"There is no encoder {encoder!r}. Use compact, or the name of an encoder of "
            "segmentation-models-pytorch."
        ) from error
    if imagenet:
        network = _from_cache_or_hub(partial(build, imagenet=True), encoder)
    # Nearly every pixel is empty. A head that starts out saying so learns only the difference.
    head = network.segmentation_head[0].state_dict()
    head["weight"].mul_(0.1)
    head["bias"].copy_(SOFT_TARGETS[0].log())
    return network


def _from_cache_or_hub(build: Callable[[], Network], encoder: str) -> Network:
    """Left online, the hub's client asks about a file that it has, at every start."""
    with suppress(Exception), _offline():
        return build()
    _log.info("Downloading the ImageNet weights for %s from Hugging Face, once", encoder)
    try:
        return build()
    except Exception as error:  # The hub's client and each library raise their own.
        raise TrainingError(
            f"The ImageNet weights for {encoder} could not be downloaded: {error}\n"
            "Start from --checkpoint, or from random weights with --no-imagenet."
        ) from error


@contextmanager
def _offline() -> Iterator[None]:
    before, hub.HF_HUB_OFFLINE = hub.HF_HUB_OFFLINE, True
    try:
        yield
    finally:
        hub.HF_HUB_OFFLINE = before
