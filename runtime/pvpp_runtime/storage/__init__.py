"""Reads and writes files safely: whole or not at all, and within limits."""
