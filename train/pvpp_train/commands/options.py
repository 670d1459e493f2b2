"""The options that `fit` and `distill` share."""

from pathlib import Path
from typing import Annotated

from typer import Option

from pvpp import PvppError

OutputOption = Annotated[
    Path, Option("--output", "-o", metavar="FILE", help="The .safetensors file to write.")
]
OverwriteOption = Annotated[bool, Option("--overwrite", help="Replace the output if it exists.")]
BatchOption = Annotated[
    int,
    Option(
        min=2,
        help="Labelled crops in each process's step. It has as many weakly labelled ones.",
    ),
]
ImageNetOption = Annotated[
    bool, Option(help="Start a new encoder from ImageNet weights, downloaded once.")
]
CropsOption = Annotated[
    Path | None, Option(metavar="FILE", help="Keep the crops in this file, for other runs.")
]
SeedOption = Annotated[int, Option(min=0, max=2**32, help="The same seed gives the same result.")]


def check_output(path: Path, *, overwrite: bool, suffix: str = ".safetensors") -> None:
    if path.suffix != suffix or path.is_dir():
        raise PvppError(f"-o must name a file that ends in {suffix}, not {path}.")
    if path.exists() and not overwrite:
        raise PvppError(f"{path} exists. Choose another name with -o, or pass --overwrite.")
