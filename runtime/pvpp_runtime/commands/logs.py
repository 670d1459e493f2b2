"""The commands' log on standard error, as text or as JSON lines."""

import json
import logging
from datetime import datetime, timezone

from pvpp_runtime.commands.terminal import console
from pvpp_runtime.text import printable

PACKAGES = ("pvpp", "pvpp_runtime", "pvpp_bench", "pvpp_export", "pvpp_train")


class _TextFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        prefix = f"{record.levelname.lower()}: " if record.levelno > logging.INFO else ""
        # Indented, a line break in a file's name can't pass for the start of an entry.
        return prefix + "\n  ".join(map(printable, super().format(record).split("\n")))


class _JsonFormatter(logging.Formatter):
    _USUAL = frozenset(vars(logging.makeLogRecord({"message": ""})))

    def format(self, record: logging.LogRecord) -> str:
        moment = datetime.fromtimestamp(record.created, timezone.utc)
        entry = {
            "time": moment.isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "message": super().format(record),
        }
        extra = {name: value for name, value in vars(record).items() if name not in self._USUAL}
        return json.dumps(entry | extra, default=str)


class _ConsoleHandler(logging.Handler):
    """Prints through the console, which keeps lines clear of a progress bar."""

    def emit(self, record: logging.LogRecord) -> None:
        console.print(self.format(record), style="red" if record.levelno >= logging.ERROR else None)


def start_log(*, as_json: bool = False) -> None:
    """Show each entry from here on. In JSON, it also has its `extra` fields."""
    handler = _ConsoleHandler()
    handler.setFormatter(_JsonFormatter() if as_json else _TextFormatter())
    for logger in map(logging.getLogger, PACKAGES):
        logger.handlers, logger.propagate = [handler], False
        logger.setLevel(logging.INFO)
