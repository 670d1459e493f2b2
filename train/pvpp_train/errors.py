"""The way in which training can fail."""

from pvpp import PvppError


class TrainingError(PvppError):
    """Training can't start or go on with this data or these settings."""
