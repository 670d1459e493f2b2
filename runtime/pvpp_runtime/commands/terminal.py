"""What a person sees at a terminal: tables, prompts and the progress of long work."""

import math
import time
from collections.abc import Iterable, Iterator, Sequence, Sized
from dataclasses import dataclass
from typing import TypeVar

import rich.box
import rich.table
from rich import progress
from rich.console import Console

from pvpp_runtime.sources.guided import Prompt
from pvpp_runtime.text import printable

_Item = TypeVar("_Item")

_LOG_EVERY_SECONDS = 15

console = Console(stderr=True, markup=False, emoji=False, highlight=False, soft_wrap=True)
report_console = Console(markup=False, emoji=False, highlight=False)
"""On standard output, for what a command found."""


@dataclass(frozen=True)
class Table:
    header: Sequence[str]
    rows: Sequence[Sequence[str]]


def print_table(table: Table, to: Console) -> None:
    header = map(printable, table.header)
    shown = rich.table.Table(*header, box=rich.box.SIMPLE_HEAD, show_edge=False)
    for row in table.rows:
        shown.add_row(*map(printable, row))
    to.print("", shown)


def track(items: Iterable[_Item], label: str, total: int | None = None) -> Iterator[_Item]:
    """Yield `items`, with a progress bar at a terminal, and elsewhere a line now and then."""
    label, total = printable(label), len(items) if isinstance(items, Sized) else total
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


def announce(prompt: Prompt) -> None:
    length = f" ({prompt.seconds:g} s)" if math.isfinite(prompt.seconds) else ""
    console.print(f"> {prompt.text}{length}", style="bold")
