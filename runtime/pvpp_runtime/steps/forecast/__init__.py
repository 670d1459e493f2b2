"""Foresees where hands go, and which fingers are about to land."""
