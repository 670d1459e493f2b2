"""A keyboard on any calibrated surface, and a typing test.

python examples/paper_keyboard.py page > keyboard.html   # print it, and lay it in the middle
python examples/paper_keyboard.py type                   # prints what you type
python examples/paper_keyboard.py test [PHRASE]          # reports net words per minute
"""

import argparse
import os
import sys
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import pvpp

KEY_MM = 22
PHRASE = "the quick brown fox jumps over the lazy dog"
BACKSPACE, ENTER = "\b", "\n"
_NAMES = {" ": "space", BACKSPACE: "back", ENTER: "enter"}


class Key(NamedTuple):
    """Its middle is in millimetres from the middle of the surface."""

    character: str
    x: float
    y: float
    width: float = KEY_MM


KEYS = [
    *(
        Key(character, (column + shift) * KEY_MM, (row - 1.5) * KEY_MM)
        for row, (shift, line) in enumerate(
            [(-5, "qwertyuiop\b"), (-4.75, "asdfghjkl"), (-4.25, "zxcvbnm,.")]
        )
        for column, character in enumerate(line)
    ),
    Key(ENTER, 4.625 * KEY_MM, -0.5 * KEY_MM, 1.75 * KEY_MM),
    Key(" ", -0.25 * KEY_MM, 1.5 * KEY_MM, 5 * KEY_MM),
]


def page() -> str:
    """Return the layout as a page that prints at its true size, on A4 or letter paper."""
    shapes = (
        f'<rect x="{x - width / 2 + 1}" y="{y - KEY_MM / 2 + 1}" width="{width - 2}" '
        f'height="{KEY_MM - 2}" rx="2" fill="none" stroke="#888" stroke-width=".4"/>'
        f'<text x="{x}" y="{y + 2}">{_NAMES.get(character, character.upper())}</text>'
        for character, x, y, width in KEYS
    )
    return (
        "<!doctype html><title>Keyboard</title><style>@page { size: landscape; margin: 0 }"
        "body { display: grid; place-content: center; height: 100vh; margin: 0 }</style>"
        '<svg width="250mm" height="100mm" viewBox="-125 -50 250 100" font-size="6" '
        f'font-family="sans-serif" text-anchor="middle">{"".join(shapes)}</svg>'
    )


def keystrokes(results: Iterable[pvpp.Result]) -> Iterator[tuple[str, float]]:
    """Yield each key that goes down, and when, in seconds."""
    for result in results:
        if result.surface_width_mm is None:
            sys.exit("The keys are in millimetres, so start pvpp-serve with --surface.")
        for touch in (touch for touch in result.touches if touch.phase == "down"):
            x = touch.x_mm - result.surface_width_mm / 2
            y = touch.y_mm - result.surface_height_mm / 2
            for key in KEYS:
                if abs(x - key.x) < key.width / 2 and abs(y - key.y) < KEY_MM / 2:
                    yield key.character, result.capture_time_ns / 1e9


def read_line(keys: Iterator[tuple[str, float]]) -> tuple[str, float]:
    """Echo keys up to an Enter. Return the text, and the seconds from its first key to its last."""
    text, times = "", []
    for character, seconds in keys:
        print("\b \b" if character == BACKSPACE else character, end="", flush=True)
        if character == ENTER:
            break
        text = text[:-1] if character == BACKSPACE else text + character
        times.append(seconds)
    return text, times[-1] - times[0] if times else 0


def count_errors(typed: str, phrase: str) -> int:
    """Return the fewest single characters to add, drop or change."""
    row = list(range(len(phrase) + 1))
    for done, character in enumerate(typed, 1):
        above, row = row, [done]
        for place, wanted in enumerate(phrase):
            row.append(min(above[place] + (character != wanted), above[place + 1] + 1, row[-1] + 1))
    return row[-1]


def net_words_per_minute(typed: str, phrase: str, seconds: float) -> float:
    """The paper's formula: a word is five characters, and each error costs one."""
    return (len(typed) / 5 - count_errors(typed, phrase)) / (seconds / 60)


def typing_test(keys: Iterator[tuple[str, float]], phrase: str) -> float:
    print("Press Enter to begin.")
    next(key for key, _ in keys if key == ENTER)
    print(f"Type this, and then Enter:\n{phrase}")
    typed, seconds = read_line(keys)
    if seconds <= 0:
        sys.exit("Too little was typed to time it.")
    speed = net_words_per_minute(typed, phrase, seconds)
    print(f"{speed:.1f} net words per minute; errors: {count_errors(typed, phrase)}")
    return speed


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("action", choices=["page", "type", "test"])
    parser.add_argument("phrase", nargs="?", default=PHRASE, type=str.lower)
    parser.add_argument("--server", default="127.0.0.1:50051", metavar="HOST:PORT")
    arguments = parser.parse_args()
    if arguments.action == "page":
        return print(page())
    with pvpp.connect(arguments.server, token=os.environ.get("PVPP_TOKEN")) as server:
        print(server.info().weights_notice, file=sys.stderr)
        keys = keystrokes(server.subscribe(hands=False))
        while arguments.action == "type":
            read_line(keys)
        typing_test(keys, arguments.phrase)
    return None


if __name__ == "__main__":
    try:
        main()
    except pvpp.PvppError as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
