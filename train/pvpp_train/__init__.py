"""Training: the paper's recipe, guided recording, distillation, and a simulator."""
