"""Helps a person to set a desk up: where the camera goes, and how well touches work there."""
