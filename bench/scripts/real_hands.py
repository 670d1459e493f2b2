"""Scores a bundle on real hands.

python bench/scripts/real_hands.py fingers BUNDLE FOLDER
python bench/scripts/real_hands.py air BUNDLE SOURCE...
"""

import csv
from pathlib import Path

import numpy as np

from pvpp import Frame, Hand
from pvpp.results import FINGERS
from pvpp_runtime import load
from pvpp_runtime.commands.program import Program
from pvpp_runtime.parts.skeleton import FINGERTIPS, palm_size
from pvpp_runtime.sources import open_source

_SAME_TIP_PALMS = 0.3
_RESAMPLES = 2000


def fingers(bundle: Path, folder: Path) -> None:
    """Score pictures whose labels.csv has a file, finger, x, y and label (touch or air) a row.

    A finger that the tracker doesn't find at its place counts as seen in the air.
    """
    with (folder / "labels.csv").open(newline="") as file:
        rows = list(csv.DictReader(file))
    with load(bundle, precision="int8") as estimator:
        hands = {
            name: estimator.estimate(Frame.encoded((folder / name).read_bytes())).hands
            for name in {row["file"] for row in rows}
        }
    chances, peaks = np.array([_answer(row, hands[row["file"]]) for row in rows]).T
    touches = np.array([row["label"] == "touch" for row in rows])
    wins = np.sign(chances[touches, None] - chances[~touches]).mean(axis=1) / 2 + 0.5
    resampled = np.random.default_rng(0).choice(wins, (_RESAMPLES, len(wins))).mean(axis=1)
    low, high = np.quantile(resampled, (0.025, 0.975))
    print(f"AUC {wins.mean():.3f} (95% interval over the touches: {low:.3f} to {high:.3f})")
    for name, chosen in (("touch", touches), ("are in the air", ~touches)):
        print(f"A peak on {peaks[chosen].sum():.0f} of {chosen.sum()} fingers that {name}")


def air(bundle: Path, sources: list[Path]) -> None:
    """Count the frames with a touch, where nothing is touched. In a picture, any peak is one."""
    with load(bundle, precision="int8") as estimator:
        for path in sources:
            touched = []
            for take in open_source(path).takes():
                results = [each for each in estimator.stream(take.frames) if not each.end_of_stream]
                if len(results) == 1:
                    touched.append(any(hand.peaks for hand in results[0].hands))
                else:
                    touched += [any(t.phase != "up" for t in each.touches) for each in results]
            print(f"{path.name}: a touch in {sum(touched)} of {len(touched)} frames")


def _answer(row: dict[str, str], hands: tuple[Hand, ...]) -> tuple[float, bool]:
    """Return the finger's contact probability, and whether it has a peak."""
    finger, place = row["finger"], (float(row["x"]), float(row["y"]))

    def palms_away(hand: Hand) -> float:
        tip = hand.landmarks[FINGERTIPS[FINGERS.index(finger)]]
        return float(np.linalg.norm(tip - place)) / palm_size(hand.landmarks)

    hand = min(hands, key=palms_away, default=None)
    if not hand or palms_away(hand) > _SAME_TIP_PALMS:
        return 0, False
    return getattr(hand.contact, finger), any(peak.finger == finger for peak in hand.peaks)


if __name__ == "__main__":
    Program(fingers, air)()
