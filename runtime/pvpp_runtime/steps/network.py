"""Runs the pressure network: from crops to maps of pressure bins, and contact labels."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pvpp import Contact
from pvpp.paper import FIRST_CONTACT_BIN
from pvpp_runtime.backends import Runner
from pvpp_runtime.bundle.bins import bins_from_logits
from pvpp_runtime.bundle.signatures import pressure_outputs
from pvpp_runtime.steps.contact import contact_at_fingertips
from pvpp_runtime.steps.crop import HandCrop

DEFAULT_SENSITIVITY = 0.5
"""Leaves the network's answer as it is."""


@dataclass(frozen=True, eq=False)
class NetworkOutput:
    """The network's answer for one crop. `bins` is 448×448."""

    bins: NDArray[np.uint8]
    contact: Contact
    logits: NDArray[np.float32] | None = None
    """9×112×112, whatever the sensitivity, if they were fetched."""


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
    network: Runner,
    crops: Sequence[HandCrop],
    contact_from_map: bool,
    sensitivity: float = DEFAULT_SENSITIVITY,
    with_logits: bool = False,
) -> list[NetworkOutput]:
    """The same for tracked hands, whose fingers' contact may then be read from the map."""
    pixels = [crop.pixels for crop in crops]
    if not (crops and (contact_from_map or with_logits or sensitivity != DEFAULT_SENSITIVITY)):
        return run_network(network, pixels)
    maps, labels = network.run(np.stack(pixels), ["logits", "contact"]).values()
    return [
        read_logits(logits, Contact(*own), crop, contact_from_map, sensitivity)
        for logits, own, crop in zip(maps, labels.tolist(), crops, strict=True)
    ]


def read_logits(
    logits: NDArray[np.float32],
    labels: Contact,
    crop: HandCrop,
    contact_from_map: bool,
    sensitivity: float,
) -> NetworkOutput:
    """Sensitivity adds from -1 to 1 to the logits of contact, which leaves their order alone."""
    biased = logits
    if sensitivity != DEFAULT_SENSITIVITY:
        biased = logits.copy()
        biased[FIRST_CONTACT_BIN:] += 2 * (sensitivity - DEFAULT_SENSITIVITY)
    contact = contact_at_fingertips(labels, biased, crop) if contact_from_map else labels
    return NetworkOutput(bins_from_logits(biased), contact, logits)
