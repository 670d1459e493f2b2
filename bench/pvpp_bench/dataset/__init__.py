"""Labelled footage in ContactLabelDB's layout, which recordings and simulations share."""

from pvpp_bench.dataset.footage import RecordedFootage, choose_footage, open_footage
from pvpp_bench.dataset.labelled import LabelledCrop, labelled_frames
from pvpp_bench.dataset.recording import Recording, find_recordings

__all__ = [
    "LabelledCrop",
    "RecordedFootage",
    "Recording",
    "choose_footage",
    "find_recordings",
    "labelled_frames",
    "open_footage",
]
