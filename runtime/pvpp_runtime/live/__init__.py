"""A camera that is left running: always its newest frame, for any number of subscribers."""
