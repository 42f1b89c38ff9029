"""What the commands print besides a result's summary."""

import json
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, TextIO

from truelift.presenting.console import WIDTH, Console, columns
from truelift.progress import Progress

QUIET_SECONDS = 1.0  # a run that ends sooner shows no progress
LOG_SECONDS = 5.0  # between lines, where standard error is not a terminal


def say(text: str, file: TextIO | None = None) -> None:
    """Print lines in which users' text cannot control the terminal."""
    file = file or sys.stdout
    console = Console(file.encoding or "utf-8")
    print("\n".join(map(console.safe, text.split("\n"))), file=file)


def print_json(value: Any) -> None:
    print(json.dumps(value, allow_nan=False))


def print_table(rows: Sequence[Mapping[str, Any]], names: Sequence[str]) -> None:
    def cell(value: Any) -> str:
        text = "" if value is None else f"{value:.7g}" if isinstance(value, float) else str(value)
        return console.safe(text)

    console = Console(sys.stdout.encoding or "utf-8")
    lines = [list(map(cell, names)), *([cell(value) for value in row.values()] for row in rows)]
    widths = [max(map(columns, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    for line in lines:
        padded = (
            text + " " * (width - columns(text)) for text, width in zip(line, widths, strict=True)
        )
        print("  ".join(padded).rstrip())


@contextmanager
def progress_line() -> Iterator[Progress]:
    """Progress on standard error: one line that is rewritten, or in a log a line now and then."""
    started = time.monotonic()
    live, due, shown = sys.stderr.isatty(), started + QUIET_SECONDS, False

    def show(message: str) -> None:
        nonlocal due, shown
        if (now := time.monotonic()) >= due:
            line = f"[{now - started:.0f} s] {message}"[: WIDTH - 1]
            print(
                f"\r{line:{WIDTH - 1}}" if live else line,
                end="" if live else "\n",
                file=sys.stderr,
                flush=True,
            )
            due, shown = now + (0 if live else LOG_SECONDS), True

    try:
        yield show
    finally:
        if live and shown:
            print(f"\r{'':{WIDTH - 1}}\r", end="", file=sys.stderr)
