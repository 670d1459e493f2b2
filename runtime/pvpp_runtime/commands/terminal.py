"""How every command talks: logs and progress on standard error, mistakes without a traceback."""

from __future__ import annotations

import inspect
import logging
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sized
from typing import TypeVar

import typer
from rich import progress
from rich.console import Console

from pvpp import PvppError

_Item = TypeVar("_Item")

_LOG_EVERY_SECONDS = 15

console = Console(stderr=True, markup=False, emoji=False, highlight=False, soft_wrap=True)


class _ConsoleHandler(logging.Handler):
    """Prints through the console, which keeps lines clear of a progress bar."""

    def emit(self, record: logging.LogRecord) -> None:
        prefix = f"{record.levelname.lower()}: " if record.levelno > logging.INFO else ""
        console.print(prefix + self.format(record))


def run_command(*commands: Callable[..., None], about: str = "") -> None:
    """Run a command with the process's arguments. Its docstring is its help.

    With several, the first argument chooses one by its name, and `about` introduces them.
    """
    for package in ("pvpp_runtime", "pvpp_bench", "pvpp_export", "pvpp_train"):
        logger = logging.getLogger(package)
        logger.handlers, logger.propagate = [_ConsoleHandler()], False
        logger.setLevel(logging.INFO)

    def unwrapped(text: str) -> str:
        return text.replace("Examples:", "\b\nExamples:")  # \b keeps lines from being joined.

    app = typer.Typer(
        help=unwrapped(about),
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    for command in commands:
        app.command(help=unwrapped(inspect.getdoc(command) or ""))(command)
    try:
        app()
    except (PvppError, OSError) as error:
        console.print(f"error: {error}", style="red")
        sys.exit(1)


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


def track(items: Iterable[_Item], label: str, total: int | None = None) -> Iterator[_Item]:
    """Yield `items`, with a progress bar at a terminal, and elsewhere a line now and then."""
    total = len(items) if isinstance(items, Sized) else total
    if not console.is_terminal:
        yield from _track_in_lines(items, label, total)
        return
    columns = (
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeElapsedColumn(),
    )
    with progress.Progress(*columns, console=console, redirect_stdout=False) as bar:
        yield from bar.track(items, total, description=label)


def _track_in_lines(items: Iterable[_Item], label: str, total: int | None) -> Iterator[_Item]:
    console.print(label)
    logged_at = time.monotonic()
    for done, item in enumerate(items):
        if time.monotonic() - logged_at > _LOG_EVERY_SECONDS:
            console.print(f"{label}: {done}/{total or '?'}")
            logged_at = time.monotonic()
        yield item
