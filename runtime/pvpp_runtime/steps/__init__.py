"""The steps from a frame to its touches, one to a module. `pipeline.py` calls them in order."""
