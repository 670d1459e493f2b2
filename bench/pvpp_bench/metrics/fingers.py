"""Scores which fingers have a peak, against a contact label."""

from collections.abc import Collection

import numpy as np

from pvpp.results import FINGERS
from pvpp_bench.data.actions import Label
from pvpp_bench.metrics.scores import ratio


class FingerTally:
    """Contact accuracy asks only whether anything presses, so it forgives a wrong finger."""

    def __init__(self) -> None:
        self._pressing = self._found = self._hovering = self._false = 0

    def add(self, label: Label, with_peaks: Collection[int]) -> None:
        """Count one hand. `with_peaks` numbers its fingers from the thumb's 0."""
        truth, seen = label[: len(FINGERS)], np.isin(range(len(FINGERS)), list(with_peaks))
        self._pressing += int((truth == 1).sum())
        self._found += int(seen[truth == 1].sum())
        self._hovering += int((truth == 0).sum())
        self._false += int(seen[truth == 0].sum())

    def ratios(self) -> dict[str, float]:
        """Leave out those that have nothing to count."""
        ratios = {
            "finger_recall": ratio(self._found, self._pressing),
            "finger_false_positive_rate": ratio(self._false, self._hovering),
            "finger_f1": ratio(2 * self._found, self._pressing + self._found + self._false),
        }
        return {name: value for name, value in ratios.items() if value is not None}
