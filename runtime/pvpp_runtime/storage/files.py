"""Where pvpp keeps what it can fetch or build again, and how it writes a file safely."""

import errno
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout
from platformdirs import user_cache_path

PARTIAL = ".partial."
"""Starts the name of whatever is still being written."""

_FOLDER_CLUTTER = frozenset({".DS_Store", "Thumbs.db", "desktop.ini", "lost+found"})
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_PATIENCE_SECONDS = 2


def cache_folder(name: str) -> Path:
    """Return a folder in the user's cache, or under `PVPP_CACHE`. Raises `OSError`."""
    try:
        folder = Path(os.environ.get("PVPP_CACHE") or user_cache_path("pvpp")) / name
    except RuntimeError as error:
        raise OSError(
            errno.ENOENT, "There is no home for pvpp's cache, so set PVPP_CACHE"
        ) from error
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def names_in(folder: Path) -> set[str]:
    """Leave out what systems put into a folder that its owner sees as empty. It may be absent."""
    return {path.name for path in folder.iterdir()} - _FOLDER_CLUTTER if folder.exists() else set()


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a path to write to. It takes the place of `path` only if the block succeeds.

    What a killed writer left behind goes with the next one. Errors name `path`.
    """
    if path.is_dir():
        raise IsADirectoryError(errno.EISDIR, "It is a folder, not a file", str(path))
    if path.exists() and not path.is_file():  # A pipe or a device has no content to protect.
        yield path
        return
    final = path.resolve()
    partial = final.with_name(f"{PARTIAL}{final.name}")
    with ExitStack() as stack:
        try:
            final.parent.mkdir(parents=True, exist_ok=True)
            if final.exists() and not os.access(final, os.W_OK):
                raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
            stack.enter_context(_only_writer(partial))
            stack.callback(partial.unlink, missing_ok=True)
            partial.unlink(missing_ok=True)
            partial.touch(mode=final.stat().st_mode & 0o777 if final.exists() else 0o666)
        except OSError as error:
            raise OSError(error.errno, error.strerror, str(path)) from error
        try:
            yield partial
            with partial.open("rb+") as file:
                os.fsync(file.fileno())
            partial.replace(final)
        except OSError as error:
            if error.errno not in _NO_ROOM or error.__cause__:  # Another file's, named already.
                raise
            raise OSError(error.errno, error.strerror, str(path)) from error


def write_whole(path: Path, data: bytes) -> None:
    """Write `data` so that `path` holds all of it, or else what it held before."""
    with replacing(path) as partial:
        partial.write_bytes(data)


@contextmanager
def _only_writer(partial: Path) -> Iterator[None]:
    lock = FileLock(f"{partial}.lock")
    try:
        lock.acquire(_PATIENCE_SECONDS)
    except Timeout:
        raise OSError(errno.EBUSY, "Another process is writing it") from None
    try:
        yield
    finally:
        # Before the release, or it could be the next writer's. Windows removes it on release.
        with suppress(OSError):
            Path(lock.lock_file).unlink()
        lock.release()
