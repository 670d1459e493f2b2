"""Reads tensors from any form of file that users have, without running code from it."""

import io
import itertools
import json
import pickle
import zipfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from torch import Tensor

from pvpp_bench.data.pickles import MAX_DEPTH, PickleLimitError, check_pickle
from pvpp_export.errors import CheckpointError

_MAX_BYTES = 2**32
_MAX_PICKLED_ITEMS = 2_000_000  # The whole module has 50,000, and a trainer may add its history.
_MAX_NAME = 250
_PICKLES_IN_THE_OLD_FORMAT = 5
_DAMAGED = "{} is cut short or damaged, as by an unfinished download ({}). Get it again."


def read_tensors(path: Path) -> tuple[dict[str, Tensor], dict[str, str]]:
    """Return the file's tensors by their dotted names, and its metadata."""
    with path.open("rb") as file:
        start = file.read(512)
    if path.stat().st_size > _MAX_BYTES:
        raise CheckpointError(f"{path} is over {_MAX_BYTES >> 30} GiB: too large for a checkpoint.")
    if start[8:9] == b"{":
        return _read_safetensors(path)
    if start.startswith((b"PK\x03\x04", b"\x80")):
        return _read_pickle(path, zipped=start.startswith(b"PK")), {}
    raise CheckpointError(f"{path} {_what_else(start)}")


def _what_else(start: bytes) -> str:
    if not start:
        return "is empty. Download it again."
    if start.startswith(b"version https://git-lfs"):
        return "is a Git LFS pointer, not the weights. Run `git lfs pull` in its repository."
    if b"<html" in start.lower() or b"<!doctype" in start.lower():
        return "is an HTML page, not the weights. Use a direct link (on Dropbox, with dl=1)."
    if start.startswith((b"\xfd7zXZ", b"\x1f\x8b")):
        return "is compressed. Unpack it first."
    return "is not a checkpoint: it is neither a torch.save file nor safetensors."


def _read_safetensors(path: Path) -> tuple[dict[str, Tensor], dict[str, str]]:
    data = path.read_bytes()  # The library's own reader takes only paths in UTF-8.
    try:
        tensors = safetensors.torch.load(data)
        header = json.loads(data[8 : 8 + int.from_bytes(data[:8], "little")])
        return tensors, header.get("__metadata__") or {}
    except (safetensors.SafetensorError, KeyError, RuntimeError, ValueError) as error:
        raise CheckpointError(_DAMAGED.format(path, error)) from error


class _Inert:
    """Takes the place of each class or function that a pickle names, and only holds its state."""

    def __init__(self, *_: object) -> None:
        self.state: object = None

    def __setstate__(self, state: object) -> None:
        self.state = state


def _read_pickle(path: Path, *, zipped: bool) -> dict[str, Tensor]:
    try:
        _check_pickles(path, zipped=zipped)
        names = torch.serialization.get_unsafe_globals_in_checkpoint(path) if zipped else []
        # torch files its allowed names by object, so each needs a class of its own.
        stand_ins: list[Any] = [(type("Inert", (_Inert,), {}), name) for name in names]
        with torch.serialization.safe_globals(stand_ins), path.open("rb") as file:
            content = torch.load(file, map_location="cpu", weights_only=True)
        # A dictionary can be filled after it is referred to, which hides its size from the check.
        entries = _walk(content, "", 0)
        tensors = {
            name[1:]: value
            for name, value in itertools.islice(entries, _MAX_PICKLED_ITEMS)
            if isinstance(value, Tensor)
        }
        if next(entries, None):
            raise PickleLimitError
        return tensors
    except (PickleLimitError, pickle.UnpicklingError) as error:
        cause = error if isinstance(error, PickleLimitError) else "it is damaged, or would run code"
        raise CheckpointError(
            f"{path} can't be read safely: {cause}. If you trust it, save its state_dict() alone, "
            "with torch.save or as safetensors."
        ) from error
    except Exception as error:  # A damaged pickle can make the loader raise anything.
        raise CheckpointError(_DAMAGED.format(path, error)) from error


def _check_pickles(path: Path, *, zipped: bool) -> None:
    if not zipped:
        with path.open("rb") as file:
            for _ in range(_PICKLES_IN_THE_OLD_FORMAT):
                check_pickle(file, _MAX_PICKLED_ITEMS)
                if not file.peek():
                    return
        return
    with zipfile.ZipFile(path) as archive:
        # torch.save compresses nothing, and weights hardly shrink.
        if sum(part.file_size for part in archive.filelist) > 4 * path.stat().st_size:
            raise PickleLimitError("it unpacks to over four times its size")
        for part in archive.filelist:
            if part.filename.lower().endswith("/data.pkl"):
                check_pickle(io.BytesIO(archive.read(part)), _MAX_PICKLED_ITEMS)


def _walk(value: object, name: str, depth: int) -> Iterator[tuple[str, object]]:
    """Visit dictionaries and pickled modules, naming each entry as `state_dict()` would."""
    if depth > MAX_DEPTH:
        raise PickleLimitError
    yield name, value
    state = getattr(value, "state", None) if isinstance(value, _Inert) else None
    if isinstance(state, Mapping):
        tables = [state.get(kind) for kind in ("_parameters", "_buffers", "_modules")]
    else:
        tables = [value]
    for table in tables:
        if isinstance(table, Mapping):
            for key, child in table.items():
                if isinstance(key, str | int):
                    yield from _walk(child, f"{name}.{key}"[:_MAX_NAME], depth + 1)
