"""The paper's metrics, against true labels."""

from collections import defaultdict
from collections.abc import Callable, Sequence

from pvpp_bench.data import LabelledCrop, Recording
from pvpp_bench.data.actions import shows_touch
from pvpp_bench.data.labelled import labeller
from pvpp_bench.metrics.scores import Scores, Tally
from pvpp_runtime.backends import Runner
from pvpp_runtime.steps.crop import CroppedFrame
from pvpp_runtime.steps.network import run_on_hands

MLPERF_SHARE = 0.99
"""Of the fp32 score, which MLPerf asks a lower precision to keep."""


class Accuracy(Scores):
    fp32: Scores
    """The reference's, on the same crops."""
    kept: dict[str, float]
    """Each score over the reference's."""
    by_skin_tone: dict[int, Scores]
    simulated: bool
    """Whether any of the labels come from the simulator."""
    frames_skipped: int
    """For want of a hand, or of the sensor's pose."""
    frames_missed: int
    """Of those, the ones in which no hand was found."""


class AccuracyTally:
    """Scores `network` and `fp32` on the labelled frames that pass through it."""

    def __init__(self, network: Runner, fp32: Runner, contact_from_map: bool = False) -> None:
        self._network, self._fp32, self._contact_from_map = network, fp32, contact_from_map
        self._ours, self._reference, self._skipped, self._missed = Tally(), Tally(), 0, 0
        self._by_tone: defaultdict[int, Tally] = defaultdict(Tally)

    def scorer(self, recording: Recording, every: int = 1) -> Callable[[CroppedFrame], None]:
        """Return a function to call with every `every`th frame of `recording`."""
        truth, label = recording.truth(), labeller(recording, every)
        tallies = [self._ours, self._by_tone[truth.skin_tone]] if truth else [self._ours]

        def score(frame: CroppedFrame) -> None:
            if labelled := label(frame):
                self._score(self._network, labelled, tallies)
                self._score(self._fp32, labelled, [self._reference])
            else:
                self._skipped += 1
                self._missed += not frame.crops

        return score

    def accuracy(self) -> Accuracy | None:
        scores, best = self._ours.scores(), self._reference.scores()
        if not scores.frames + self._skipped:
            return None
        return Accuracy(
            **dict(scores),
            fp32=best,
            kept={
                k: scores.ratios().get(k, 0) / value for k, value in best.ratios().items() if value
            },
            by_skin_tone={tone: tally.scores() for tone, tally in sorted(self._by_tone.items())},
            simulated=bool(self._by_tone),
            frames_skipped=self._skipped,
            frames_missed=self._missed,
        )

    def _score(
        self, network: Runner, frame: Sequence[LabelledCrop], tallies: Sequence[Tally]
    ) -> None:
        outputs = run_on_hands(network, [item.crop for item in frame], self._contact_from_map)
        bins = [output.bins for output in outputs]
        maps = [item.pressure_kpa for item in frame if item.pressure_kpa is not None]
        for tally in tallies:
            if maps:
                tally.add(maps, bins)
            else:
                tally.add_weak(any(shows_touch(item.label) for item in frame), bins)
            for item, output in zip(frame, outputs, strict=True):
                tally.add_label("full" if maps else "weak", item.label, output.contact)
