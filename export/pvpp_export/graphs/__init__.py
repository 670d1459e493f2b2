"""ONNX graphs: making them, rewriting them, and running them as a GPU would."""
