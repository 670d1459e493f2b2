"""Makes text from outside safe to show."""

import re

# Controls, line breaks, overrides of direction, and the bytes of a file name that isn't UTF-8.
_NOT_TEXT = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """Return one line of valid Unicode. What a terminal would obey is spelt out, as in Python."""
    return _NOT_TEXT.sub(lambda found: ascii(found[0])[1:-1], text)
