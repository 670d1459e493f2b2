"""Spreads calls over every core."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from typing import Any, TypeVar

import cv2

from pvpp_runtime.backends.cpu import usable_cores
from pvpp_train.errors import TrainingError

_Made = TypeVar("_Made")

_MOST_PROCESSES = 61  # Windows allows a pool no more.


def on_every_core(
    function: Callable[..., _Made], calls: Sequence[tuple[Any, ...]]
) -> Iterator[_Made]:
    """Yield what `function` returns for each of the arguments in `calls`, in order."""
    cores = max(min(usable_cores(), len(calls), _MOST_PROCESSES), 1)
    pool = ProcessPoolExecutor(cores, multiprocessing.get_context("spawn"), _prepare_process)
    try:
        yield from pool.map(function, *zip(*calls, strict=True))
    except BrokenExecutor as error:
        raise TrainingError("A worker was killed. Is memory short? Repeat the command.") from error
    finally:
        pool.shutdown(cancel_futures=True)


def _prepare_process() -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Ctrl-C ends it without a traceback.
    cv2.setNumThreads(1)
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    """An orphan would go on writing the scene that a rerun starts afresh."""
    parent = multiprocessing.parent_process()
    assert parent
    parent.join()
    os._exit(1)
