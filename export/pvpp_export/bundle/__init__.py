"""Writes a bundle: its graphs, with their probes and engines, whole or not at all."""
