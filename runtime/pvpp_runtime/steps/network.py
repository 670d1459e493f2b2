"""Runs the pressure network: from crops to maps of pressure bins, and contact labels."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pvpp import Contact
from pvpp_runtime.backends import Runner
from pvpp_runtime.bundle.bins import bins_from_logits
from pvpp_runtime.bundle.signatures import pressure_outputs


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
