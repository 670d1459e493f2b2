"""Footage, and labelled recordings in ContactLabelDB's layout."""

from pvpp_bench.data.footage import RecordedFootage, choose_footage, open_footage
from pvpp_bench.data.labelled import LabelledCrop, labelled_frames
from pvpp_bench.data.recording import Recording, find_recordings

__all__ = [
    "LabelledCrop",
    "RecordedFootage",
    "Recording",
    "choose_footage",
    "find_recordings",
    "labelled_frames",
    "open_footage",
]
