"""Finds and follows hands with MediaPipe's palm and landmark models, without its runtime."""

from pvpp_runtime.hands.glass import GlassTracker
from pvpp_runtime.hands.tracker import HandModels, HandTracker, TrackedHand

__all__ = ["GlassTracker", "HandModels", "HandTracker", "TrackedHand"]
