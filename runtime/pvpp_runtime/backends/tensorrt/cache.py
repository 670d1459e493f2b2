"""Keeps engines in the user's cache, so that a bundle can be read-only."""

import hashlib
import logging
from collections.abc import Iterator
from contextlib import contextmanager

from filelock import FileLock, Timeout

from pvpp import BackendError
from pvpp_runtime.storage.files import cache_folder, write_whole

_log = logging.getLogger(__name__)

_SEAL_BYTES = hashlib.sha256().digest_size


class EngineCache:
    """Files that suit one GPU and one TensorRT version, which `setup` names.

    TensorRT trusts what it deserializes. So each file starts with a hash of its setup, its name
    and its content, and one that was cut short or copied from elsewhere counts as missing.
    """

    def __init__(self, setup: str) -> None:
        self._setup = setup
        try:
            self._folder = cache_folder("engines")
        except OSError as error:
            raise _unwritable(error) from error

    def get(self, name: str) -> bytes | None:
        try:
            sealed = (self._folder / self._file_name(name)).read_bytes()
        except OSError:
            return None
        seal, data = sealed[:_SEAL_BYTES], sealed[_SEAL_BYTES:]
        if seal == self._seal(name, data):
            return data
        _log.warning("%s is damaged or foreign, and is made again.", self._file_name(name))
        return None

    def put(self, name: str, data: bytes) -> None:
        try:
            write_whole(self._folder / self._file_name(name), self._seal(name, data) + data)
        except OSError as error:
            raise _unwritable(error) from error

    @contextmanager
    def building(self) -> Iterator[None]:
        """Wait for any other build: two would double the memory, and spoil each other's timings."""
        lock = FileLock(self._folder / "lock")
        try:
            lock.acquire(timeout=0)
        except Timeout:
            _log.info("Waiting for another process to finish building an engine")
            lock.acquire()
        except OSError as error:
            raise _unwritable(error) from error
        try:
            yield
        finally:
            lock.release()

    def _file_name(self, name: str) -> str:
        return f"{hashlib.sha256(self._setup.encode()).hexdigest()[:12]}-{name}"

    def _seal(self, name: str, data: bytes) -> bytes:
        digest = hashlib.sha256(f"{self._setup}\n{name}\n".encode())
        digest.update(data)
        return digest.digest()


def _unwritable(error: OSError) -> BackendError:
    return BackendError(
        f"Engines can't be cached: {error}. Set PVPP_CACHE to a folder that you may write to, "
        "with room for 1 GB."
    )
