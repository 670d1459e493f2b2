"""`with` support for whatever has a `close`."""

from abc import ABC, abstractmethod
from typing import TypeVar

_Self = TypeVar("_Self")


class Closing(ABC):
    @abstractmethod
    def close(self) -> None:
        """Release what this holds. Closing twice is harmless."""

    def __enter__(self: _Self) -> _Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
