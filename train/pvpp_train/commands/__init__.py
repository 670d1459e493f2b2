"""`pvpp-train`. Its commands import torch only once their options have been checked."""

from pvpp_runtime.commands.program import Program
from pvpp_train.commands.adapt import adapt
from pvpp_train.commands.distill import distill
from pvpp_train.commands.fit import fit
from pvpp_train.commands.forecast import forecast
from pvpp_train.commands.record import record
from pvpp_train.commands.simulate import simulate

_ABOUT = """Adapt PressureVision++ to your surface, or make it smaller.

Examples:
  pvpp-train adapt --checkpoint demo
  pvpp-train record my-desk
  pvpp-train fit my-desk --checkpoint paper -o desk.safetensors
  pvpp-train distill presses.mp4 --teacher desk.safetensors -o small.safetensors
  pvpp-train simulate scenes --scenes 100
"""


main = Program(adapt, record, fit, distill, forecast, simulate, about=_ABOUT)
