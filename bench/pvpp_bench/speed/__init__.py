"""How fast it is: latency, load and power."""
