"""Finds and follows hands with MediaPipe's palm and landmark models, without its runtime."""

from pvpp_runtime.steps.hands.glass import GlassTracker
from pvpp_runtime.steps.hands.models import HandModels
from pvpp_runtime.steps.hands.tracker import HandTracker, TrackedHand

__all__ = ["GlassTracker", "HandModels", "HandTracker", "TrackedHand"]
