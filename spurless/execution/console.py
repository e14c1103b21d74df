"""Terminal output: the library's log messages, and progress bars for long loops."""

import io
import logging
import sys
from typing import Any, override

lazy from tqdm import tqdm

from spurless.text.escaping import escape_control_characters


class _ConsoleHandler(logging.Handler):
    @override
    def emit(self, record: logging.LogRecord) -> None:
        prefix, stream = ("Warning: ", sys.stderr) if record.levelno >= logging.WARNING else ("", sys.stdout)
        print(escape_control_characters(prefix + record.getMessage()), file=stream, flush=True)


def configure_console() -> None:
    """Send the library's messages to stdout and its warnings to stderr, and escape what stdout cannot encode."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace", line_buffering=True)
    logger = logging.getLogger("spurless")
    logger.handlers, logger.propagate = [_ConsoleHandler()], False
    logger.setLevel(logging.INFO)


def create_progress_bar(description: str, total: int, *, is_enabled: bool = True) -> tqdm[Any]:
    """Create a bar of `total` steps titled `description`, which is hidden unless `is_enabled`."""
    # Outside a terminal each update is a new line, so updates are rare.
    interval = 0.2 if sys.stderr.isatty() else 30
    return tqdm(
        desc=description, total=total, mininterval=interval, maxinterval=interval, delay=1, disable=not is_enabled
    )
