"""Sizes a pickle up before any loader sees it.

A restricted loader runs no foreign code, but a few bytes can still make it allocate gigabytes,
overflow the stack, or hash for years. `pickletools` reads the steps without taking them.
"""

import itertools
import pickletools
from dataclasses import dataclass
from typing import IO, Any

MAX_DEPTH = 200
_STORING = ("PUT", "BINPUT", "LONG_BINPUT", "MEMOIZE")
_FETCHING = ("GET", "BINGET", "LONG_BINGET", "DUP")
_FILLING = ("APPEND", "APPENDS", "SETITEM", "SETITEMS", "ADDITEMS", "BUILD")


class PickleLimitError(ValueError):
    """A pickle is well formed, but asks for too much."""

    def __init__(self, cause: str = "it is too large or too deeply nested") -> None:
        super().__init__(cause)


@dataclass(slots=True)
class _Extent:
    """An object's size and depth, with every reference in it written out."""

    items: int = 1
    depth: int = 1


def check_pickle(file: IO[bytes], most_items: int) -> None:
    """Read one pickle. Raises `ValueError` if it is damaged, or `PickleLimitError`."""
    stack: list[_Extent] = []
    marks: list[int] = []
    memo: dict[Any, _Extent] = {}
    try:
        for op, argument, _ in itertools.islice(pickletools.genops(file), most_items):
            name = op.name
            if name == "STOP":
                return
            if name == "MARK":
                marks.append(len(stack))
            elif name in _STORING:
                slot = len(memo) if argument is None else argument
                if slot > most_items:  # A loader makes room up to it.
                    break
                memo[slot] = stack[-1]
            elif name in _FETCHING:
                stack.append(stack[-1] if argument is None else memo[argument])
            elif name == "GLOBAL" and str(argument).endswith(" bytearray"):
                raise PickleLimitError("it asks for raw memory")
            elif not op.stack_before:
                stack += [_Extent()] * len(op.stack_after)
            elif (made := _apply(op, stack, marks)).items > most_items or made.depth > MAX_DEPTH:
                break
    except (IndexError, KeyError, MemoryError, OverflowError) as error:
        raise ValueError("its pickle is damaged") from error
    raise PickleLimitError


def _apply(op: pickletools.OpcodeInfo, stack: list[_Extent], marks: list[int]) -> _Extent:
    taken = op.stack_before
    if pickletools.markobject in taken:
        start = marks.pop() - taken.index(pickletools.markobject)
    else:
        start = len(stack) - len(taken)
    parts = stack[start:]
    del stack[start:]
    made = parts.pop(0) if op.name in _FILLING else _Extent()
    made.items += sum(part.items for part in parts)
    made.depth = max([made.depth, *(part.depth + 1 for part in parts)])
    stack += [made] * len(op.stack_after)
    return made
