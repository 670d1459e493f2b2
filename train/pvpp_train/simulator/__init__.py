"""Draws posed 3D hands over a surface, and knows exactly where and how hard they press."""
