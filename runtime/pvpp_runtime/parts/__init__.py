"""The hand itself: its landmarks, and a mesh in 16 parts."""

from pvpp_runtime.parts.mesh import hand_model

__all__ = ["hand_model"]
