"""Reads our JSON files, which people edit and copy, in any of the Unicode encodings."""

import json
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, TypeVar

from pydantic import BaseModel, ValidationError

from pvpp import PvppError

_Model = TypeVar("_Model", bound=BaseModel)


@dataclass(frozen=True)
class JsonFormat(Generic[_Model]):
    """One kind of file. Reading raises its `error`, with the cause and the `remedy`."""

    model: type[_Model]
    noun: str
    error: type[PvppError]
    remedy: str
    max_bytes: int
    newest_version: int | None = None

    def read(self, path: Path) -> _Model:
        try:
            with path.open("rb") as file:
                data = file.read(self.max_bytes + 1)
        except OSError as error:
            raise self.error(
                f"The {self.noun} {path} can't be read: {error.strerror}. {self.remedy}"
            ) from error
        return self.parse(data, str(path))

    def parse(self, data: bytes, name: str) -> _Model:
        """`name` stands for `data` in errors."""
        try:
            if len(data) > self.max_bytes:
                raise ValueError(f"it is over {self.max_bytes // 1024:,} KiB")
            content = json.loads(data, object_pairs_hook=_without_repeats)
            version = content.get("format_version") if isinstance(content, dict) else None
            if self.newest_version and isinstance(version, int) and version > self.newest_version:
                raise self.error(
                    f"{name} has format {version}, from a newer pvpp, and this one reads up to "
                    f"{self.newest_version}. Upgrade pvpp."
                )
            return self.model.model_validate(content)
        except (ValueError, RecursionError) as error:
            raise self.error(
                f"{name} is no valid {self.noun}: {_cause(error)}. {self.remedy}"
            ) from error


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """A line that was added, where one should have been changed, leaves two values."""
    if len(content := dict(pairs)) < len(pairs):
        ((key, _),) = Counter(key for key, _ in pairs).most_common(1)
        raise ValueError(f"{key[:80]!r} is given twice")
    return content


def _cause(error: Exception) -> str:
    if isinstance(error, ValidationError):
        fault = error.errors(include_input=False)[0]
        where = ".".join(map(str, fault["loc"]))[:200]
        whole = str(fault.get("ctx", {}).get("error", "it isn't a JSON object"))
        return f"{where}: {fault['msg']}" if where else whole
    if isinstance(error, UnicodeDecodeError):
        return "it isn't UTF-8 text, so save it as UTF-8"
    if isinstance(error, json.JSONDecodeError):
        return f"its JSON is broken at line {error.lineno}, column {error.colno} ({error.msg})"
    return "it is nested too deeply" if isinstance(error, RecursionError) else str(error)
