"""How every command talks: logs and progress on standard error, mistakes without a traceback."""

from __future__ import annotations

import inspect
import json
import logging
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sized
from datetime import datetime, timezone
from typing import TypeVar

import typer
from rich import progress
from rich.console import Console

from pvpp import PvppError

_Item = TypeVar("_Item")

_LOG_EVERY_SECONDS = 15

console = Console(stderr=True, markup=False, emoji=False, highlight=False, soft_wrap=True)


class _TextFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        prefix = f"{record.levelname.lower()}: " if record.levelno > logging.INFO else ""
        return prefix + super().format(record)


class _JsonFormatter(logging.Formatter):
    _USUAL = frozenset(vars(logging.makeLogRecord({"message": ""})))

    def format(self, record: logging.LogRecord) -> str:
        moment = datetime.fromtimestamp(record.created, timezone.utc)
        entry = {
            "time": moment.isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "message": super().format(record),
        }
        extra = {name: value for name, value in vars(record).items() if name not in self._USUAL}
        return json.dumps(entry | extra, default=str)


class _ConsoleHandler(logging.Handler):
    """Prints through the console, which keeps lines clear of a progress bar."""

    def emit(self, record: logging.LogRecord) -> None:
        console.print(self.format(record), style="red" if record.levelno >= logging.ERROR else None)


_handler = _ConsoleHandler()
_handler.setFormatter(_TextFormatter())


def log_as_json() -> None:
    """From here on, write each entry as one line of JSON, with any `extra` fields."""
    _handler.setFormatter(_JsonFormatter())


def run_command(*commands: Callable[..., None], about: str = "") -> None:
    """Run a command with the process's arguments. Its docstring is its help.

    With several, the first argument chooses one by its name, and `about` introduces them.
    """
    for package in ("pvpp", "pvpp_runtime", "pvpp_bench", "pvpp_export", "pvpp_train"):
        logger = logging.getLogger(package)
        logger.handlers, logger.propagate = [_handler], False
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
        logging.getLogger(__name__).error("%s", error)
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
