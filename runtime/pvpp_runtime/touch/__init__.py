"""Turns each frame's peaks into touches that go down, move and come up."""

from pvpp_runtime.touch.tracker import TouchTracker, follow_touches

__all__ = ["TouchTracker", "follow_touches"]
