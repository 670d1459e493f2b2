"""Post-training quantization: measure, equalize channels, round weights, place Q/DQ nodes."""

from pvpp_export.quantize.quantizer import Calibrated, Quantizer, calibrate
from pvpp_export.quantize.schemes import Scheme

__all__ = ["Calibrated", "Quantizer", "Scheme", "calibrate"]
