"""Ties the camera to a flat surface, so that pixels become millimetres and newtons."""

from pvpp_runtime.surface.file import Surface, require_surface
from pvpp_runtime.surface.plane import Plane

__all__ = ["Plane", "Surface", "require_surface"]
