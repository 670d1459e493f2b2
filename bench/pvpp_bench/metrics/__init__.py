"""How right results are: against fp32, against labels, and against the simulator's truth."""
