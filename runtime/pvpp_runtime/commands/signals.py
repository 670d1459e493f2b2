"""Lets a command that writes as it goes finish its files when it is stopped."""

import signal
import threading


def stop_on_signal() -> threading.Event:
    """Let a first Ctrl-C, SIGTERM or hang-up end the run in good order, and a second at once."""
    stop = threading.Event()

    def on_signal(*_: object) -> None:
        if stop.is_set():
            raise KeyboardInterrupt
        stop.set()

    for number in signal.Signals:
        ends_a_run = number.name in ("SIGINT", "SIGTERM", "SIGHUP")
        if ends_a_run and signal.getsignal(number) != signal.SIG_IGN:  # As nohup leaves it.
            signal.signal(number, on_signal)
    return stop
