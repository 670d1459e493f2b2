import pytest
import torch

from pvpp_export.weights.network import PressureNetwork


def randomized(network):
    """Fresh normalization layers do nothing, and would hide a mistake in folding them."""
    for module in network.modules():
        if isinstance(module, torch.nn.BatchNorm2d | torch.nn.GroupNorm):
            module.weight.data.uniform_(0.3, 1)
            module.bias.data.normal_(0, 0.1)
    return network.eval()


@pytest.fixture(scope="session")
def network():
    """The paper's architecture, with random weights."""
    torch.manual_seed(0)
    return randomized(PressureNetwork())


@pytest.fixture(scope="session")
def small_network():
    torch.manual_seed(0)
    return randomized(PressureNetwork("resnet18", force_label=False))
