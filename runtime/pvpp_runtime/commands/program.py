"""Makes a command out of a function: its options, its help, and mistakes without a traceback."""

import errno
import functools
import inspect
import io
import logging
import math
import re
import sys
from collections.abc import Callable

import cv2
import typer

from pvpp import PvppError
from pvpp_runtime.backends.cpu import usable_cores
from pvpp_runtime.commands.logs import start_log
from pvpp_runtime.commands.stderr import protect_stderr

_log = logging.getLogger(__name__)

# Of these, a second would replace the first, where its user meant to add to it.
_SINGLE_INPUTS = ("--source", "--surface", "--camera", "--tuio", "--checkpoint", "--teacher")


class Program:
    """Call it to run a function with the process's arguments. Its docstring is its help.

    With several, the first argument chooses one by its name, and `about` introduces them.
    """

    def __init__(self, *commands: Callable[..., None], about: str = "") -> None:
        self.app = typer.Typer(
            help=_unwrapped(about),
            no_args_is_help=True,
            add_completion=False,
            pretty_exceptions_enable=False,
            rich_markup_mode=None,
            context_settings={"help_option_names": ["-h", "--help"]},
        )
        for command in commands:
            self.app.command(help=_unwrapped(inspect.getdoc(command) or ""))(_finite(command))

    def __call__(self) -> None:
        protect_stderr()
        start_log()
        cv2.setNumThreads(min(cv2.getNumThreads(), usable_cores()))
        if isinstance(sys.stdout, io.TextIOWrapper):  # A pipe on Windows has a small alphabet.
            sys.stdout.reconfigure(errors="backslashreplace")
        # With a space before it, a point such as -20,300 isn't taken for an option.
        sys.argv[1:] = [re.sub(r"^(?=-[\d.]+,)", " ", word) for word in sys.argv[1:]]
        try:
            _refuse_repeats(sys.argv[1:])
            self.app()
        except (PvppError, OSError) as error:
            _log.error("%s", _explained(error))
            sys.exit(1)


def _refuse_repeats(words: list[str]) -> None:
    names = [word.partition("=")[0] for word in words]
    for option in _SINGLE_INPUTS:
        if names.count(option) > 1:
            raise PvppError(f"{option} is given more than once, and only one can be used.")


def _unwrapped(text: str) -> str:
    return text.replace("Examples:", "\b\nExamples:")  # \b keeps lines from being joined.


def _finite(command: Callable[..., None]) -> Callable[..., None]:
    """NaN passes any option's range, and as a floor it would let everything through."""

    @functools.wraps(command)
    def checked(**options: object) -> None:
        for name, value in options.items():
            if isinstance(value, float) and not math.isfinite(value):
                option = f"--{name.replace('_', '-')}"
                raise typer.BadParameter(f"{value} isn't a number.", param_hint=option)
        command(**options)

    return checked


def _explained(error: Exception) -> str:
    if not isinstance(error, OSError) or not error.strerror:
        return str(error)
    cause = f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror}."
    return f"{cause} Make room, and run it again." if error.errno == errno.ENOSPC else cause
