"""Runs the pressure network: from crops to maps of pressure bins, and contact labels."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pvpp import Contact
from pvpp_runtime.backends import Runner
from pvpp_runtime.bundle.bins import bins_from_logits
from pvpp_runtime.bundle.signatures import pressure_outputs
from pvpp_runtime.steps.contact import contact_at_fingertips
from pvpp_runtime.steps.crop import HandCrop


@dataclass(frozen=True, eq=False)
class NetworkOutput:
    """The network's answer for one crop. `bins` is 448×448."""

    bins: NDArray[np.uint8]
    contact: Contact


def run_network(network: Runner, crops: Sequence[NDArray[np.uint8]]) -> list[NetworkOutput]:
    """Run `network` on 448×448 RGB crops, as one batch."""
    if not crops:
        return []
    names = pressure_outputs(network.output_names)
    maps, labels = network.run(np.stack(crops), names).values()
    return [
        NetworkOutput(bins if "bins" in names else bins_from_logits(bins), Contact(*contact))
        for bins, contact in zip(maps, labels.tolist(), strict=True)
    ]


def run_on_hands(
    network: Runner, crops: Sequence[HandCrop], contact_from_map: bool
) -> list[NetworkOutput]:
    """The same for tracked hands, whose fingers' contact may then be read from the map."""
    pixels = [crop.pixels for crop in crops]
    if not (crops and contact_from_map):
        return run_network(network, pixels)
    maps, labels = network.run(np.stack(pixels), ["logits", "contact"]).values()
    return [
        NetworkOutput(bins_from_logits(logits), contact_at_fingertips(Contact(*own), logits, crop))
        for logits, own, crop in zip(maps, labels.tolist(), crops, strict=True)
    ]
