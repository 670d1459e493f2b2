"""The code blocks of the README and the docs."""

import re

from tests.support.shared import REPOSITORY

PAGES = [REPOSITORY / "README.md", *sorted(REPOSITORY.glob("docs/*.md"))]


def snippets(language, pages=PAGES):
    pattern = re.compile(rf"```{language}\n(.*?)```", re.DOTALL)
    return [snippet for page in pages for snippet in pattern.findall(page.read_text())]


def commands(pages=PAGES):
    """Return each shell command on one line, without its comment."""
    text = re.sub(r"\\\n|(?<=\|)\n", " ", "".join(snippets("sh", pages)))
    return [" ".join(line.partition(" #")[0].split()) for line in text.splitlines()]
