"""Contact on the hand's own surface: for each vertex of a mesh, and for its 16 parts."""

from pvpp_runtime.parts.contact import contact_on_hand
from pvpp_runtime.parts.mesh import hand_model

__all__ = ["contact_on_hand", "hand_model"]
