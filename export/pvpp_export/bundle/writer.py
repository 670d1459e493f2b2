"""Writes a bundle whole or not at all.

Files are named by their content, so new ones never overwrite those in use. Replacing the manifest
is the one step that turns an earlier bundle into the new one.
"""

import hashlib
import os
import re
import shutil
from pathlib import Path

from filelock import FileLock

from pvpp import BundleError
from pvpp_runtime.bundle import MANIFEST_NAME, Bundle
from pvpp_runtime.bundle.manifest import Manifest, StoredFile
from pvpp_runtime.storage.files import PARTIAL, cache_folder, names_in, write_whole

_OUR_FILE = re.compile(rf"{re.escape(PARTIAL)}.+|[a-z0-9-]+\.[0-9a-f]{{12}}\.(onnx|npz|engine|txt)")


class BundleWriter:
    """Gathers files for `folder`. Raises `BundleError` at once if a bundle can't go there."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder.resolve()
        self._contents: dict[str, bytes] = {}
        self._check_destination()

    def add(self, name: str, data: bytes) -> StoredFile:
        digest = hashlib.sha256(data).hexdigest()
        stem, suffix = name.split(".")
        file = StoredFile(name=f"{stem}.{digest[:12]}.{suffix}", sha256=digest)
        self._contents[file.name] = data
        return file

    def commit(self, manifest: Manifest) -> None:
        folder = self._folder
        lock = cache_folder("locks") / hashlib.sha256(os.fsencode(folder)).hexdigest()
        with FileLock(lock):
            self._check_destination()
            try:
                if folder.exists():
                    self._write_into(folder, manifest)
                else:
                    self._write_new(folder, manifest)
            except OSError as error:
                raise BundleError(
                    f"Can't write {folder}: {error.strerror}. What was there is unchanged. "
                    "Make room, or choose another place with -o."
                ) from error

    def _write_new(self, folder: Path, manifest: Manifest) -> None:
        staging = folder.with_name(f"{PARTIAL}{folder.name}")
        staging.mkdir(parents=True, exist_ok=True)
        try:
            self._write_into(staging, manifest)
            staging.rename(folder)
        finally:
            shutil.rmtree(staging, ignore_errors=True)

    def _write_into(self, folder: Path, manifest: Manifest) -> None:
        try:
            for name, data in self._contents.items():
                write_whole(folder / name, data)
            write_whole(folder / MANIFEST_NAME, manifest.model_dump_json(indent=2).encode() + b"\n")
        finally:
            _remove_unlisted(folder)

    def _check_destination(self) -> None:
        folder = self._folder
        nearest = next(path for path in (folder, *folder.parents) if path.exists())
        if not nearest.is_dir() or not os.access(nearest, os.W_OK):
            raise BundleError(
                f"Can't write {folder}: {nearest} isn't a folder that you may write to."
            )
        if not all(map(_OUR_FILE.fullmatch, names_in(folder))):
            try:
                Bundle.open(folder)
            except BundleError as error:
                raise BundleError(
                    f"{folder} holds other files, and isn't a bundle that this pvpp can read, so "
                    "it won't be overwritten. Choose another place with -o, or remove it."
                ) from error


def _remove_unlisted(folder: Path) -> None:
    """Delete our own files that the folder's manifest doesn't list. Users' files stay."""
    complete = (folder / MANIFEST_NAME).exists()
    listed = {file.name for file in Bundle.open(folder).manifest.files()} if complete else set()
    for path in folder.iterdir():
        if _OUR_FILE.fullmatch(path.name) and path.name not in listed:
            path.unlink()
