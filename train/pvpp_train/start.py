"""Makes a network that has yet to learn about pressure."""

from __future__ import annotations

import torch

from pvpp_export.checkpoint import build_network
from pvpp_export.network import Network
from pvpp_train.errors import TrainingError
from pvpp_train.losses import SOFT_TARGETS


def new_network(encoder: str, *, imagenet: bool, seed: int, force_label: bool = True) -> Network:
    """With `imagenet`, the encoder's weights are downloaded from Hugging Face, once."""
    torch.manual_seed(seed)
    try:
        network = build_network(encoder, force_label=force_label, imagenet=imagenet)
    except Exception as error:  # Each model hub and each library raises its own.
        if not imagenet:
            raise TrainingError(
                f"There is no encoder {encoder!r}. Use compact, or the name of an encoder of "
                "segmentation-models-pytorch."
            ) from error
        new_network(encoder, imagenet=False, seed=seed)
        raise TrainingError(
            f"The ImageNet weights for {encoder} could not be downloaded: {error}\n"
            "Start from --checkpoint, or from random weights with --no-imagenet."
        ) from error
    # Nearly every pixel is empty. A head that starts out saying so learns only the difference.
    head = network.segmentation_head[0].state_dict()
    head["weight"].mul_(0.1)
    head["bias"].copy_(SOFT_TARGETS[0].log())
    return network
