"""Judges contact on the hand alone: true pressure maps go in, so the network plays no part."""

from collections import Counter
from collections.abc import Collection, Iterable

from pvpp.parts import TIPS, Part
from pvpp_bench.data import Recording, labelled_frames
from pvpp_runtime.bundle.bins import to_bins
from pvpp_runtime.steps.hands import HandModels
from pvpp_runtime.steps.parts import contact_on_hand


def part_f1(
    models: HandModels, recordings: Iterable[Recording], *knowns: Collection[Part]
) -> list[float]:
    """Return the F1 over simulated `recordings`, for each choice of the parts that are known."""
    sums: list[Counter[str]] = [Counter() for _ in knowns]
    for item in (
        i for each in recordings for frame in labelled_frames(models, each) for i in frame
    ):
        assert item.pressure_kpa is not None
        bins, crop = to_bins(item.pressure_kpa), item.crop
        true = {part for part, pressed in zip(TIPS, item.label, strict=False) if pressed > 0}
        for known, total in zip(knowns, sums, strict=True):
            states = contact_on_hand(crop, bins, known).states
            found = {part for part, state in states.items() if state == "touching"}
            total.update(matched=2 * len(found & true), all=len(found) + len(true))
    return [total["matched"] / total["all"] for total in sums]
