"""Keeps examples on disk, so that footage is cropped once and memory doesn't grow with it."""

import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import simplejpeg
from numpy.typing import NDArray

from pvpp_runtime.bundle.bins import LOGITS_SIZE
from pvpp_train.errors import TrainingError
from pvpp_train.examples import Example

Ids = NDArray[np.int64]

STORE_SUFFIX = ".db"
SIMULATED = "simulated scene "
"""How the name of a part starts, if the simulator drew its crops directly."""

_PATIENCE_SECONDS = 3600  # Another run that shares the file may be storing a long recording.
_APPLICATION_ID = int.from_bytes(b"pvpp", "big")
_SCHEMA = """
CREATE TABLE IF NOT EXISTS parts (key TEXT PRIMARY KEY);
CREATE TABLE IF NOT EXISTS examples (
    id INTEGER PRIMARY KEY, part TEXT, mapped INTEGER, pressed INTEGER,
    label BLOB, bins BLOB, odds BLOB, jpeg BLOB
);
CREATE TABLE IF NOT EXISTS geometry (id INTEGER PRIMARY KEY, fingertips BLOB, heights BLOB);
CREATE INDEX IF NOT EXISTS by_part ON examples (part, mapped, pressed);
"""


@dataclass(frozen=True)
class Store:
    """Examples in parts, each stored whole or not at all. It can be sent to other processes."""

    path: Path

    def ensure(self, part: str, make: Callable[[], Iterable[Example]]) -> None:
        """Store what `make` gives under the name `part`, unless that is there already."""
        with self._open() as database:
            if database.execute("SELECT 1 FROM parts WHERE key = ?", (part,)).fetchone():
                return
            for example in make():
                row = database.execute(
                    "INSERT INTO examples VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)",
                    (part, *_encode(example)),
                )
                if example.fingertips is not None:
                    known = row.lastrowid, example.fingertips.tobytes(), _to_png(example.heights)
                    database.execute("INSERT INTO geometry VALUES (?, ?, ?)", known)
            database.execute("INSERT INTO parts VALUES (?)", (part,))

    def parts(self) -> list[str]:
        with self._open() as database:
            return [key for (key,) in database.execute("SELECT key FROM parts ORDER BY rowid")]

    def ids(self, parts: Iterable[str], *, mapped: bool = False, pressed: bool = False) -> Ids:
        """List the examples of `parts`, or only those with a map, or with pressure in it."""
        query = (
            "SELECT id FROM examples WHERE part = ? AND mapped >= ? AND pressed >= ? ORDER BY id"
        )
        with self._open() as database:
            rows = (
                row for part in parts for row in database.execute(query, (part, mapped, pressed))
            )
            return np.fromiter((row[0] for row in rows), np.int64)

    def read(self, ids: Sequence[int] | Ids) -> list[Example]:
        query = (
            "SELECT label, bins, odds, jpeg, fingertips, heights "
            "FROM examples LEFT JOIN geometry USING (id) WHERE id = ?"
        )
        with self._open() as database:
            return [_decode(*database.execute(query, (int(i),)).fetchone()) for i in ids]

    @contextmanager
    def _open(self) -> Iterator[sqlite3.Connection]:
        try:
            database = sqlite3.connect(self.path, timeout=_PATIENCE_SECONDS)
            with closing(database), database:
                if database.execute("PRAGMA page_count").fetchone() == (0,):
                    database.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
                if database.execute("PRAGMA application_id").fetchone() != (_APPLICATION_ID,):
                    raise sqlite3.DatabaseError("it is another program's database")
                database.executescript(_SCHEMA)
                yield database
        except sqlite3.Error as error:
            remedy = " Make room, and run it again." if "full" in str(error) else ""
            raise TrainingError(f"Can't keep the crops in {self.path}: {error}.{remedy}") from error


def _encode(example: Example) -> tuple[bool, bool, bytes, bytes | None, bytes | None, bytes]:
    bins, odds = example.bins, example.odds
    return (
        bins is not None or odds is not None,
        (bins is not None and bool(bins.any()))
        or (odds is not None and bool(odds.argmax(2).any())),
        example.label.astype(np.float32).tobytes(),
        _to_png(bins),
        None if odds is None else odds.tobytes(),
        simplejpeg.encode_jpeg(np.ascontiguousarray(example.pixels), 95, colorsubsampling="444"),
    )


def _decode(
    label: bytes,
    bins: bytes | None,
    odds: bytes | None,
    jpeg: bytes,
    fingertips: bytes | None,
    heights: bytes | None,
) -> Example:
    side = LOGITS_SIZE
    return Example(
        pixels=simplejpeg.decode_jpeg(jpeg),
        label=np.frombuffer(label, np.float32),
        bins=_from_png(bins),
        odds=np.frombuffer(odds, np.float16).reshape(side, side, -1) if odds else None,
        fingertips=np.frombuffer(fingertips, np.float32).reshape(-1, 2) if fingertips else None,
        heights=_from_png(heights),
    )


def _to_png(classes: NDArray[np.uint8] | None) -> bytes | None:
    return None if classes is None else cv2.imencode(".png", classes)[1].tobytes()


def _from_png(png: bytes | None) -> NDArray[np.uint8] | None:
    return np.asarray(cv2.imdecode(np.frombuffer(png, np.uint8), 0)) if png else None
