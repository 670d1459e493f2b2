"""Prints commands.md from the commands' own help. `make docs` runs it."""

import inspect
import textwrap
from collections.abc import Iterator
from importlib import import_module
from typing import Any

import typer.main

PROGRAMS = {
    "pvpp-export": "pvpp_export.command",
    "pvpp-serve": "pvpp_runtime.commands.serve",
    "pvpp-run": "pvpp_runtime.commands.run",
    "pvpp-surface": "pvpp_runtime.commands.surface",
    "pvpp-bench": "pvpp_bench.command",
    "pvpp-build": "pvpp_runtime.commands.build",
    "pvpp-train": "pvpp_train.commands",
}
CAMERA = ("size", "fps", "focus", "exposure", "mirror", "rotate")
INTRODUCTION = """<!-- Written by `make docs`. -->
# Commands

Each program takes `--help`, which has examples, and `--version`. The exit status is 0, 1 for an
error or a benchmark that fails, 2 for a mistyped option, and 130 for a job that Ctrl-C cut short.
Stopping a server or a live camera's run gives 0.

| Variable | Meaning |
|---|---|
| `PVPP_CACHE` | Where downloads and engines go, in the place of the user's cache |
| `PVPP_TOKEN` | The server's token, in the place of `--token-file` |
| `PVPP_SOURCE` | `pvpp-serve --source`, for a URL with a password |
| `PVPP_PAPER_URL` | A mirror of the authors' weights |
| `PVPP_WORKSPACE_MIB` | `pvpp-build --workspace-mib` |"""


def commands() -> Iterator[tuple[str, Any]]:
    for name, module in PROGRAMS.items():
        program: Any = typer.main.get_command(import_module(module).main.app)
        inner = getattr(program, "commands", {"": program})
        yield from ((f"{name} {word}".strip(), command) for word, command in inner.items())


def table(parameters: list[Any]) -> Iterator[str]:
    yield "\n| Argument | Default | Meaning |\n|---|---|---|"
    for each in parameters:
        names = [name for name in (*each.opts, *each.secondary_opts) if name.startswith("-")]
        usage = " ".join(filter(None, [", ".join(names), each.metavar]))
        default = "" if each.default is None or each.default is False else f"`{each.default}`"
        cells = f"`{usage}`", default, each.help
        yield "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


def page() -> Iterator[str]:
    yield INTRODUCTION
    camera = []
    for name, command in commands():
        has_camera = {each.name for each in command.params} >= set(CAMERA)
        shared = [each for each in command.params if has_camera and each.name in CAMERA]
        summary = inspect.cleandoc(command.help).partition("\n\n")[0]
        summary += " It also takes the [camera's options](#the-camera)." * has_camera
        yield f"\n## {name}\n\n{textwrap.fill(summary, 100, break_on_hyphens=False)}"
        yield from table([each for each in command.params if each not in shared])
        camera = shared or camera
    yield "\n## The camera"
    yield from table(camera)


if __name__ == "__main__":
    print(*page(), sep="\n")
